"""NAME.report.html: one page that opens offline, and its figures as files."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from prstool.core.settings import comma_separated
from prstool.core.words import counted
from prstool.evaluate.results import FINAL, Validation
from prstool.evaluate.settings import ValidateSettings
from prstool.report import account
from prstool.report.accuracy_figures import comparison_figures, prediction_figures
from prstool.report.canvas import house_style
from prstool.report.headline import Accuracy
from prstool.report.tuning_figures import stack_figures, tuning_figures


def write_report(validation: Validation, settings: ValidateSettings, page: Path, folder: Path) -> None:
    accuracy = Accuracy(validation)
    highlight = comma_separated(settings.highlight)
    with house_style():
        figures = {
            "comparison": list(comparison_figures(accuracy)),
            "prediction": list(prediction_figures(accuracy)),
            "stack": list(stack_figures(validation)),
            "tuning": list(tuning_figures(validation, highlight)),
        }
    folder.mkdir(exist_ok=True)
    for drawing in (drawing for section in figures.values() for drawing in section):
        (folder / f"{drawing.name}.svg").write_bytes(drawing.svg)
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"base64": lambda data: b64encode(data).decode(), "count": "{:,}".format}
    templates.filters["counted"] = counted
    paragraph, citations = account.methods_paragraph(validation)
    html = templates.get_template("page.html").render(
        final=FINAL,
        validation=validation,
        accuracy=accuracy,
        figures=figures,
        folder=folder.name,
        models=list(account.model_details(validation)),
        attrition=list(account.attrition(validation)),
        paragraph=paragraph,
        citations=citations,
    )
    page.write_text(html, encoding="utf-8", errors="replace")
