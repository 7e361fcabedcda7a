"""Every stated limit."""

BODY_BYTES = 32 * 1024 * 1024
# By default. An exporter drops a whole batch that is refused, and one of long prompts is large.
OTLP_BYTES = 64 * 1024 * 1024
JSON_DEPTH = 64
JSON_VALUES = 2_000_000
YAML_VALUES = 1_000_000
OTLP_ITEMS = 100_000
# On one span or record, and in a request. A batch of embeddings is many lists of numbers.
OTLP_PARTS = {
    "events and links": (100_000, 500_000),
    "attributes": (100_000, 2_000_000),
    "items of lists": (500_000, 4_000_000),
}
CASES_PER_SET = 10_000
RESULT_ROWS = 100_000
RESULT_SCORES = 500_000
VARIANTS = 50
# Of an Inspect log, unpacked. Most of it is events, which are not kept.
LOG_BYTES = 512 * 1024 * 1024
CASE_ID = 128
FILE_COLUMNS = 1_000
FILE_CELLS = 3_000_000
# With the empty ones.
SHEET_CELLS = 5_000_000
# Of a file, with whatever it states once written out wherever it applies.
FILE_TEXT = 64 * 1024 * 1024
FOLLOW_UPS = 100
CASE_CHECKS = 100
SCHEMA_STEPS = 10_000
EXPECTED_CALLS = 1_000
SESSION_TURNS = 100
RESULT_CHARACTERS = 20_000
FILTER_PREDICATES = 100
MATCHING_TRACES = 10_000
TRACE_SAMPLE = 1_000
TESTED_EXAMPLES = 1_000
MONITORS = 100
ERROR_DETAILS = 100
ANSWER_BYTES = 4 * 1024 * 1024
# Of one trial.
TOKENS = 10**9
DOLLARS = 10**6
PAGE_SIZE = 50
MAX_PAGE_SIZE = 200
# The largest number that an INTEGER column holds on every database.
MAX_INT = 2**31 - 1


def body_too_large(limit: int) -> str:
    return f"The body is larger than the limit of {limit / 2**20:g} MiB."


BODY_TOO_LARGE = body_too_large(BODY_BYTES)
FILE_TOO_LARGE = f"The file is larger than the limit of {BODY_BYTES // 2**20} MiB."
TOO_MUCH_TEXT = (
    f"With what it repeats written out, the file's text is over the limit of {FILE_TEXT // 2**20} MiB."
)
TOO_DEEP = f"is nested deeper than the limit of {JSON_DEPTH} levels"
ANSWER_TOO_LARGE = f"The answer is larger than the limit of {ANSWER_BYTES // 2**20} MiB."
TOO_MANY_VALUES = f"It holds more than the limit of {JSON_VALUES:,} JSON values."
TOO_MANY_ITEMS = f"A request holds more than the limit of {OTLP_ITEMS:,} spans or records."
