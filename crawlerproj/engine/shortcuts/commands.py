"""Scrapy's command line imports every command, and with `bench` a whole web client, to run one."""

from scrapy import cmdline
from scrapy.commands import ScrapyCommand


def offer_only(name: str, command: ScrapyCommand) -> None:
    """For a process that is about to `execute` that command, and then ends."""
    cmdline._get_commands_dict = lambda settings, inproject: {name: command}
