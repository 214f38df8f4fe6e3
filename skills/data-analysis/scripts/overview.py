"""Shows a table as it is stored, before any guess about its header or types. Usage: overview.py FILE [ENCODING]"""

import sys
from pathlib import Path


def show(title, rows):
    print(f"{title}: {len(rows)} rows")
    for number, row in enumerate(rows):
        if number < 8 or number >= len(rows) - 3:
            print(f"{number}: {str(row)[:300]}")


if len(sys.argv) < 2:
    sys.exit(__doc__)
path = Path(sys.argv[1])
if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
    import pandas

    for name, sheet in pandas.read_excel(path, sheet_name=None, header=None).items():
        show(f"Sheet {name!r}, {sheet.shape[1]} columns", sheet.values.tolist())
else:
    encoding = sys.argv[2] if len(sys.argv) > 2 else "utf-8-sig"
    try:
        show(path.name, path.read_text(encoding).splitlines())
    except UnicodeError:
        sys.exit(f"Not {encoding}. Name the encoding, such as cp1251, cp1252 or utf-16, after the file.")
