"""Progress on stderr, derived from the journal: a line for each result, and on a terminal a live line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import click
from rich.console import Console
from rich.text import Text

from pipeline.core.text import one_line
from pipeline.record.journal import Event
from pipeline.record.ledger import spending
from pipeline.record.runs import Record
from pipeline.report.text_view import printable


class Progress:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._console = Console(stderr=True, highlight=False)
        self._status = self._console.status("") if self._console.is_terminal else None
        self._stage = self._model = ""

    def __enter__(self) -> Self:
        self._record.journal.listeners.append(self._on)
        click.echo(f"run {self._record.id}", err=True)
        if self._status:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._record.journal.listeners.remove(self._on)
        if self._status:
            self._status.stop()
        click.echo(err=True)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        if self._status:
            self._status.stop()
        yield
        if self._status:
            self._status.start()

    def _on(self, event: Event) -> None:
        data = event.data
        if event.kind == "stage":
            self._stage, self._model = f"{data['number']:>2}/11 {data['name']:<11}", ""
        elif event.kind == "send":
            self._model = f"{data['vendor']}/{data['model']}"
        elif event.kind == "note":
            self._print(data["text"])
        elif event.kind == "failure":
            self._print(f"{data['vendor']}: {data['error']}")
        if event.kind in ("stage", "send", "reply"):
            total = spending(self._record.journal)
            meter = f"{self._model}  {total.input_tokens + total.output_tokens:,} tokens  ${total.usd:.2f}".strip()
            if self._status:
                self._status.update(Text(printable(f"{self._stage} {meter}")))
            elif event.kind == "reply":
                self._print(meter)

    def _print(self, text: str) -> None:
        self._console.print(Text.assemble((f"{self._stage} ", "dim"), printable(one_line(text))), soft_wrap=True)
