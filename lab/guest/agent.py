"""Answers the host's calls on the second serial port, one JSON line each way."""

import json
import os
import traceback
import tty
from importlib import import_module

from lab.guest import system


def main() -> None:
    system.prepare()
    port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
    tty.setraw(port)
    with os.fdopen(port) as calls, os.fdopen(os.dup(port), "w") as answers:
        print(json.dumps({"result": "ready"}), file=answers, flush=True)
        for line in calls:
            module, function, args, kwargs = json.loads(line)
            try:
                result = getattr(import_module(f"lab.guest.{module}"), function)(*args, **kwargs)
                answer = json.dumps({"result": result})
            except Exception:
                answer = json.dumps({"error": traceback.format_exc()})
            print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
