"""Which text goes before an input."""

from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Head

# What checkpoints call their prompts for each side of a search.
_ROLE_PROMPTS = {"query": ("query",), "document": ("document", "passage", "corpus")}


def role_prompt(head: Head, role: str) -> str:
    """Never the default prompt, which is often the other side's."""
    return next(filter(None, map(head.usage.prompts.get, _ROLE_PROMPTS[role])), "")


def chosen_prompt(head: Head, prompt: str | None, name: str | None) -> str:
    """The caller's own, or the checkpoint's of that name, or else the checkpoint's default."""
    if prompt is not None:
        if name is not None:
            raise InputError("Give a prompt or a prompt's name, not both.")
        return prompt
    if name not in (None, *head.usage.prompts):
        known = ", ".join(map(repr, head.usage.prompts)) or "none"
        raise InputError(
            f"This model has no prompt of that name. It has {known}. "
            "You can also give a prompt's own text."
        )
    return head.usage.prompt if name is None else head.usage.prompts[name]
