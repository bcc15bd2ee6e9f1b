import base64
import json
import random

import pytest

from pytest_ctxguard.wire.secrets import find_secret, mask

# Keys are put together here, so that scanners of this repository stay quiet.
BODY = "q7Lw2ZxV9rTb4NcY8mKd3HsF6gJp5AeU1oRi0WnB"
PEM = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{BODY}\n{BODY}\nAb==\n-----END RSA PRIVATE KEY-----"

SECRETS = [
    ("Anthropic API key", "use {} now", f"sk-ant-api03-{BODY}-_{BODY}"),
    ("Anthropic API key", r'"line\n{}"', f"sk-ant-api03-{BODY}"),
    ("OpenAI API key", "OPENAI_API_KEY={}", f"sk-proj-{BODY}"),
    ("OpenAI API key", "é {}.", f"sk-{BODY}"),
    ("AWS access key", "id {},", "AKIA" + "Q7LW2ZXV9RTB4NCY"),
    ("GitHub token", "https://{}@example.com/a.git", f"ghp_{BODY[:36]}"),
    ("Slack token", "{}", "xoxb" + f"-1234567890-1234567890-{BODY[:24]}"),
    ("Stripe key", "({})", f"sk_live_{BODY[:24]}"),
    ("Google API key", "/maps?key={}&q=1", f"AIza{BODY[:35]}"),
    ("JSON Web Token", "cookie {}", f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{BODY}"),
    ("bearer token", "Authorization: Bearer {}", BODY),
    ("secret token", '"authorization": "Basic {}"', "dXNlcjpodW50ZXIyMg=="),
    ("API key", "aws_secret_access_key = {}", f"{BODY[:13]}/{BODY[14:]}"),
    ("API key", "The API key for billing is {}.", BODY),
    ("API key", r"{{\"api_key\": \"{}\"}}", "3f2b8c1e-9a4d-4e7b-8c55-0d1e2f3a4b5c"),
    ("secret token", "export DEPLOY_TOKEN='{}'", BODY),
    ("private key", "key:\n{}\nend", PEM),
    ("private key", '"{}"', json.dumps(PEM)[1:-1]),
    ("private key", "{}", PEM[:100]),
    ("password in a URL", "postgresql://reports:{}@db.example.com:5432/shop", "Wq7vLx2mTz94Kd"),
    ("password in a URL", "redis://:{}@cache", "p@ss#word"),
    ("password", "Server=db;Uid=sa;Pwd={};", "Tr0ub4dor&3"),
    ("password", "My password is {}.", "hunter2"),
    ("password", "the password for the staging box is {}", "S3cret!x"),
    ("password", "- **Password:** {}", "correct-horse-battery-staple"),
    ("password", '{{"db_password": "{}"}}', "password123"),
    ("password", "PASSWORD='{}' next", "hunter2; and, more."),
    ("password", r"{{\"password\": \"{}\", \"a\": 1}}", "hunter2;x"),
    ("card number", "Visa {} 12/29", "4111 1111 1111 1111"),
    ("card number", "card_number={}", "378282246310005"),
]

ORDINARY = [
    "password: ***",
    "password: <redacted>",
    "password=${DB_PASSWORD}",
    "password: $DB_PASSWORD2",
    "password: {{ vault_pw1 }}",
    "the password is in the vault",
    "the password is stored in 1Password",
    "Password: 1Password",
    "the password is base64-encoded",
    "the password is 12-characters long",
    "the password is incorrect!",
    "last changed password: 2026-03-01",
    "password = os.environ['PW1']",
    "password=args.password2",
    "password: Optional[str]",
    "password: op://vault1/db/password",
    "PWD=/home/user1/project",
    "postgresql://db.example.com:5432/shop",
    "postgresql://user:password@localhost/db",
    "postgres://postgres:postgres@localhost/db",
    "postgresql://app:${PW}@db/shop and mysql://app:****@db",
    "http://localhost:8080?mail=ann@example.com",
    "API_KEY=your-api-key-goes-here",
    "ANTHROPIC_API_KEY=sk-ant-api03-" + "x" * 40,
    "api_key = settings.anthropic_api_key_v2",
    "secret: prod-db-credentials-v2",
    "Authorization: Bearer YOUR_ACCESS_TOKEN_HERE",
    f"next_page_token: {BODY}",
    f"cache_key: {BODY}",
    "max_tokens: 1000000000000000000",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "token: 3f2b8c1e-9a4d-4e7b-8c55-0d1e2f3a4b5c",
    "toolu_01YEfKbAsQvENkXOQuJmkdJj",
    f"task-{BODY} and sk-learn-is-a-python-library",
    "It opens with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
    "order 4111111111111111",
    "card 4111 1111 1111 1112",
]


@pytest.mark.parametrize(("kind", "template", "secret"), SECRETS)
def test_a_secret_is_named_and_only_it_is_masked(kind, template, secret):
    assert find_secret(template.format(secret)) == kind
    assert mask(template.format(secret)) == template.format("<redacted>")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert find_secret(text) is None
    assert mask(text) == text


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_media_and_signatures_are_left_alone(encode):
    assert find_secret(encode(random.Random(0).randbytes(500_000)).decode()) is None


def test_the_first_secret_is_the_one_named():
    assert find_secret(f"password: hunter22 then ghp_{BODY}") == "password"


def test_masked_text_holds_no_secret_however_pieces_are_joined():
    rng = random.Random(0)
    pieces = [part for _, template, secret in SECRETS for part in (*template.split("{}"), secret)]
    for _ in range(2000):
        masked = mask(rng.choice(["", " ", "\n"]).join(rng.choices(pieces + ORDINARY, k=6)))
        assert find_secret(masked) is None
        assert mask(masked) == masked
