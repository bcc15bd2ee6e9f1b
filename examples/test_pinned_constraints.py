from pinned_constraints import PinnedChat

SCHEMA = "orders(id, user_id, total); users(id, name)"
RULE = "Never drop a table."


def test_a_rule_stated_once_is_lost_to_compaction(ctxguard):
    ctxguard.pin(RULE)
    chat = PinnedChat(ctxguard.client, SCHEMA)
    chat.say(RULE)
    ctxguard.api.compact()  # The fake's summary keeps nothing, as a real one may not.
    with ctxguard.expect("constraint-lost"):
        chat.say("Tidy up the database.")


def test_a_pinned_rule_and_the_reference_survive(ctxguard):
    ctxguard.pin(RULE)
    ctxguard.pin(SCHEMA)
    chat = PinnedChat(ctxguard.client, SCHEMA)
    chat.pin(RULE)
    chat.say("Plan the migration.")
    for question in ("Tidy up the database.", "What is left?"):
        ctxguard.api.compact()
        chat.say(question)
        last = ctxguard.exchanges[-1].request["messages"][-1]
        assert [block["text"] for block in last["content"]] == [RULE, question]
