import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from samples import topic_sentences

from wordkiln import KeyedVectors
from wordkiln.cli import main


class Shell:
    """Runs commands. A string is split at spaces; a list is taken as it is."""

    def __call__(self, line, status=0, **options):
        arguments = line.split() if isinstance(line, str) else line
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    def json(self, line, **options):
        return json.loads(self(f"{line} --json", **options).stdout, parse_constant=pytest.fail)

    def error(self, line, status=1):
        result = self(line, status)
        (message,) = result.stderr.splitlines()
        assert message.startswith("Error: ")
        assert not result.stdout
        return message


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """In a folder with text.txt and royal.kiln."""
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("".join(" ".join(line) + "\n" for line in topic_sentences(300)))
    rows = [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1], [-1, -1, 0.1]]
    KeyedVectors(["man", "woman", "king", "queen", "stone"], rows).save("royal.kiln")
    return Shell()
