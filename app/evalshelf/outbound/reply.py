"""What an agent or a model said."""

from dataclasses import dataclass

from evalshelf.rules.scoring.answers import Answer


@dataclass
class Reply:
    answer: Answer
    reasoning: str | None = None
    # The `finish_reason`, if the model was stopped before it had finished.
    cut_off: str | None = None

    @property
    def fault(self) -> str | None:
        """Why there is no answer to score."""
        if not self.cut_off or self.answer.output.strip() or self.answer.tools_called:
            return None
        return f"The model gave no answer: {self.why_cut_off}"

    @property
    def why_cut_off(self) -> str:
        cause = (
            "a content filter stopped it"
            if self.cut_off in ("content_filter", "safety")
            else "it ran out of tokens"
        )
        return f"{cause} (finish_reason: {self.cut_off})."
