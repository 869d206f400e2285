"""The paper's style study: what to ask before writing a product description, and what the asking buys."""

from worthasking.studies.style.policies import style_task
from worthasking.studies.style.study import StyleStudy
from worthasking.studies.style.tasks import Product, Style
from worthasking.studies.style.verifier import faults
from worthasking.studies.style.writers import template_description

__all__ = ["Product", "Style", "StyleStudy", "faults", "style_task", "template_description"]
