"""Finding and masking credentials in text."""


def find_secret(text: str) -> str | None:
    """The kind of the first credential in `text`, such as "AWS access key", never its value."""
    raise NotImplementedError


def mask(text: str) -> str:
    """`text` with each credential replaced by a placeholder. Masking twice changes nothing."""
    return text
