import pytest
from chatbot import ChatBot, ForgetfulBot

from pytest_ctxguard import ContextError


def chat_through_a_compaction(bot, api):
    bot.say("Plan the migration.")
    api.compact()  # The next reply starts with a compaction block.
    bot.say("Go on.")
    bot.say("What is left?")


def test_chat_survives_compaction(ctxguard):
    chat_through_a_compaction(ChatBot(), ctxguard.api)


@pytest.mark.xfail(raises=ContextError, strict=True, reason="the bug that this example shows")
def test_keeping_only_the_text_loses_the_summary(ctxguard):
    chat_through_a_compaction(ForgetfulBot(), ctxguard.api)
