from evalshelf.formats.files import exports


def as_jsonl(documents):
    exports.write_jsonl(documents, (pieces := []).append)
    return b"".join(pieces)


def as_csv(documents):
    exports.write_cases(list(documents), sheet := exports.Sheet((pieces := []).append))
    return b"".join([sheet.mark, *pieces])
