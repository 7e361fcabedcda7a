from evalshelf.rules.scoring.answers import Answer, describe, read_answer

__all__ = ["Answer", "describe", "read_answer"]
