"""The paper's style study: what to ask before writing a text, and what the asking buys.

`tasks` holds what is to be written, the prompt and the verifier. Each of the `policies` questions a simulated person
and settles on a style. `study` has a model write in it, first to tune the paper's policies and then to test them all,
and `scores` turns the verdicts into figures.
"""

from worthasking.studies.style.policies import style_task
from worthasking.studies.style.study import StyleStudy
from worthasking.studies.style.tasks import Product, Style, faults, template_description

__all__ = ["Product", "Style", "StyleStudy", "faults", "style_task", "template_description"]
