"""Rubrics to start from. Each asks one question, and says where the line is."""

STARTERS = {
    "Correctness": (
        "The output gives the same answer as the reference, in any wording. Extra detail is fine if it"
        " contradicts nothing. A wrong or missing fact, number or name fails it. Without a reference, check"
        " it against the input and well-known facts."
    ),
    "Faithfulness": (
        "Every claim in the output is supported by the context in the input, such as documents, records or"
        " earlier messages. A claim that the context lacks or contradicts fails it, even if it is true."
        " Saying that the context does not hold the answer passes."
    ),
    "Relevance": (
        "The output addresses what the user last asked, and stays on it. It fails if it answers another"
        " question, skips a part of the request, or buries the answer in unrelated text. Whether it is"
        " true does not matter here."
    ),
    "Task completion": (
        "The agent did all that the user asked, or asked for the one thing that it needed to go on. A"
        " promise or a plan is not the deed: where an action was needed and the tools called are given,"
        " they must show it. Doing only a part fails it."
    ),
    "Tone": (
        "The output is polite, calm and plain, and fits the user's mood. It fails if it is curt, blames or"
        " lectures the user, or piles up apologies or cheer. Judge only how it is said."
    ),
}
