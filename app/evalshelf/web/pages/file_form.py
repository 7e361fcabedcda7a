"""What a file's preview asks, read back from its form."""

import hashlib
from typing import Any

from evalshelf.contracts.files import HowRead, Reading
from evalshelf.web.form import Form

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "windows-1252": "Western European (Windows-1252)",
    "mac-roman": "Western European (Mac)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "shift_jis": "Japanese (Shift-JIS)",
    "euc-jp": "Japanese (EUC-JP)",
    "gb18030": "Chinese (GB18030)",
    "big5": "Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}


class FileForm:
    """Choices that were made for another file, or columns of another sheet, are let go."""

    def __init__(self, form: Form) -> None:
        self.file = form.file()
        self._mark = hashlib.sha256(self.file.content).hexdigest()
        is_same = form.text("seen_file") in ("", self._mark)
        self.reading = {name: text for name in Reading.model_fields if is_same and (text := form.text(name))}
        is_same = is_same and form.text("seen_reading") in ("", _spelt(self.reading))
        # What was chosen for the file as it is read now.
        self.choices = form if is_same else Form()
        self.mapping = {
            name.removeprefix("map_"): form.text(name) or None
            for name in self.choices.values
            if name.startswith("map_")
        }

    def shown(self, how: HowRead | None) -> dict[str, Any]:
        """For the macro `reading`."""
        chosen = self.reading | ({"sheet": how.sheet} if how and how.sheet else {})
        seen = {"seen_file": self._mark, "seen_reading": _spelt(chosen)}
        return {"how": how, "chosen": chosen, "seen": seen, "encodings": ENCODINGS}


def _spelt(reading: dict[str, str]) -> str:
    return ascii([reading.get(name) for name in Reading.model_fields])
