"""Every page, figure and template.

A report is drawn from plain result data, which is what a command's `--json` prints, and never from a study's objects.
So a result that was saved last year can be drawn again without running anything.

Each kind of result has one module here, with `page(document) -> str` for the HTML and `rows(document) -> list[dict]`
for the CSV. It may add `figures(document)` and `tables(document)`, by name. Without a page or rows of its own,
the data is laid out as it is.

`report` opens a result and finds its module. `pages` fills the templates in `templates/`, and `figures` gives every
picture its look and saves it.
"""
