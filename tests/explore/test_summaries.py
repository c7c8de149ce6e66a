import pytest
from bs4 import BeautifulSoup
from IPython.core.formatters import DisplayFormatter

from saved_models import CASES, inputs


@pytest.mark.parametrize("name", CASES)
def test_a_fitted_model_shows_a_table_of_facts_in_a_notebook(name):
    model = CASES[name].fit(inputs()[CASES[name].data])
    page = BeautifulSoup(DisplayFormatter().format(model)[0]["text/html"], "html.parser")
    assert type(model).__name__ in page.code.text
    facts = [cell.text for cell in page.table.select("td")]
    assert facts and all(facts) and not {"nan", "None"} & set(facts)
