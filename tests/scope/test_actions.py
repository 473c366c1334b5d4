"""Which links a logged-in crawl takes for actions."""

import pytest

from crawlerproj.scope.actions import is_action, is_marked_action

ACTIONS = """
    /logout /logout.php /users/sign_out /account/LogOff /wp-login.php?action=logout /?logout
    /index.php?title=Special:UserLogout /wiki/Special:UserLogout /index.php?route=account/logout
    /doku.php?id=a&do=revert&rev=1 /doku.php?id=a&do=edit /doku.php?do=media&sectok=ab
    /posts/5/delete /delete/5 /delete_post.php?id=5 /deleteItem?id=5 /item?delete=5 /delete-account
    /post.php?action=trash&post=1 /x?_wpnonce=1f /cart/add/3 /?add-to-cart=3 /issues/7/close
    /docs/7/delete /docs/delete/7 /docs/delete?id=7 /list;jsessionid=1?op=markRead /unsubscribe
    /wiki/Start/delete /post_delete.php?id=1 /%64elete/5
"""
PAGES = """
    / /docs/how-to-delete-a-branch /docs/delete /docs/api/logout /blog/logout-best-practices
    /sql-delete.html /delete.html /wiki/Delete /tags/delete /search?q=delete /search?q=logout
    /2020/03/remove-old-files /doku.php?id=delete /doku.php?id=a&do=revisions /?action=view
    /delivery /deleted-scenes /catalog/outdoor /watch?v=1 /archive/2020 /start /login /posts/5
    /people/mark-twain /drop-shipping /voir?annonce=7 /games?platform_key=pc
"""


@pytest.mark.parametrize("target", ACTIONS.split())
def test_actions(target):
    assert is_action(f"http://site.test{target}")


@pytest.mark.parametrize("target", PAGES.split())
def test_pages(target):
    assert not is_action(f"http://site.test{target}")


@pytest.mark.parametrize(
    ("target", "mark", "acts"),
    [
        ("/posts/5", "data-method", True),
        ("/x", "data-confirm", True),
        ("/x?token=1", "nofollow", True),
        ("/x?t=0123456789abcdef0123", "nofollow", True),
        ("/x?sort=name", "nofollow", False),
    ],
)
def test_marks(target, mark, acts):
    assert is_marked_action(f"http://site.test{target}", mark) == acts
