"""A chat loop that lets the API compact its history, and the same loop with a silent bug."""

import anthropic


class ChatBot:
    def __init__(self):
        self.client = anthropic.Anthropic()
        self.messages = []

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        response = self.client.beta.messages.create(
            model="claude-sonnet-5-6",
            max_tokens=1024,
            messages=self.messages,
            betas=["compact-2026-01-12"],
            context_management={"edits": [{"type": "compact_20260112"}]},
        )
        answer = "".join(block.text for block in response.content if block.type == "text")
        self.remember(response, answer)
        return answer

    def remember(self, response, answer):
        self.messages.append({"role": "assistant", "content": response.content})


class ForgetfulBot(ChatBot):
    """Works until the history reaches 150,000 tokens. Then it pays for a summary on every turn."""

    def remember(self, response, answer):
        self.messages.append({"role": "assistant", "content": answer})
