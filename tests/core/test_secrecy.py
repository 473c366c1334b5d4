import shlex

import pytest

from crawlerproj.core.secrecy import hide_in_command, is_secret_name

SECRET = """api_key apiKey APIKey apikey ZYTE_API_KEY key pwd passwd password2 PGPASSWORD DB_PASS
HTTPAUTH_PASS token accessToken auth cookie cookies credentials client-secret AWS_SECRET_ACCESS_KEY
START_HOST_HEADERS session_id PHPSESSID SENTRY_DSN SLACK_WEBHOOK_URL X-Amz-Signature"""
HARMLESS = """passengers keyword author COOKIES_FILE COOKIES_ENABLED COOKIES_DEBUG HTTPAUTH_USER
HTTPPROXY_AUTH_ENCODING secretary max_tokens sort_key compass monkey include_headers_line"""


def test_a_name_is_judged_by_its_words():
    assert [name for name in SECRET.split() if not is_secret_name(name)] == []
    assert [name for name in HARMLESS.split() if is_secret_name(name)] == []


@pytest.mark.parametrize(
    "typed",
    [
        "-a pwd=S3 -apwd=S3 -a=pwd=S3 -a 'pwd=.S3 S3'",
        "-s A_KEY=S3 -sA_KEY=S3 -s=A_KEY=S3 --set A_KEY=S3 --set=A_KEY=S3 --se=A_KEY=S3",
        "https://a.test/?q=1&api_key=S3&page=2 -a next=http://a.test/#access_token=S3",
        "-a 'urls=nothing me:S3@a.test/ http://me:S3@b.test/'",
        "--job=redis://:S3@a.test/0 -O s3://id:S3@bucket/rows.csv -a repo=https://S3@a.test/",
        "-a proxy=S3:@a.test:8011 -s PROXIES=a.test:80:me:S3",
        "-a form=user=me&password=S3",
        """-s 'LOGIN={"user": "me", "more": [{"apiKey": "S3"}, "http://a.test/?token=S3"]}'""",
    ],
)
def test_only_the_secrets_of_a_command_are_hidden(typed):
    words = shlex.split(typed)
    hidden = hide_in_command(words)
    assert "S3" not in " ".join(hidden)
    for word, shown in zip(words, hidden, strict=True):
        start, _, end = shown.partition("***")
        assert word.startswith(start) and word.endswith(end.rpartition("***")[2])
    assert hide_in_command(hidden) == hidden


def test_a_python_literal_is_searched_too():
    assert hide_in_command(["-alogin={'pwd': 'S3'}"]) == ['-alogin={"pwd": "***"}']


def test_a_command_without_secrets_stays_as_it_is():
    words = shlex.split(
        "crawl site -a passengers=2 --cookies=c.txt -s COOKIES_FILE=c.txt -s HTTPAUTH_PASS= "
        r"--deny 'token=.*' -a 'deny=\?sessionid=\w+' -a allow=[a-z] -a proxy=http://a.test:80 "
        """-a to=me@a.test -s 'DOWNLOAD_SLOTS={"auth.a.test":{"delay":1}}'"""
    )
    assert hide_in_command(words) == words
