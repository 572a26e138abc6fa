"""Public tables, byte for byte as people saved them."""

import numpy as np
import pytest

from fisherlens.core.errors import InvalidInput
from tests.data import load, real_file
from tests.tables.files import labels_of, read

# The label, the columns to ignore by hand, and the rows, features and classes.
READINGS = {
    "iris.data": ("5", None, (150, 4, 3)),
    "Iris_com.csv": ("Species", None, (150, 4, 3)),
    "Iris.csv": ("Species", None, (150, 4, 3)),
    "wine.data": ("1", None, (178, 13, 3)),
    "sat.tst": ("37", None, (2000, 36, 6)),
    "seeds_dataset.txt": ("8", None, (210, 7, 3)),
    "winequality-red.csv": ("quality", None, (1599, 11, 6)),
    "crabs.csv": ("especie", None, (154, 5, 2)),
    "compote.txt": ("Produit", "KIDEN", (186, 25, 6)),
    "diagnosis.data": ("8", "7", (120, 6, 2)),
    "data.csv": ("diagnosis", None, (569, 30, 2)),
    "breast-cancer-wisconsin.data": ("Class", None, (683, 9, 2)),
    "Heart.csv": ("AHD", None, (299, 11, 2)),
    "penguins.csv": ("species", "year", (342, 4, 3)),
    "segmentation.data": ("1", None, (210, 19, 7)),
    "training.csv": ("class", None, (198, 27, 4)),
    "Raisin_Dataset.xlsx": ("Class", None, (900, 7, 2)),
}
AMBIGUOUS = ["crabs.csv", "compote.txt", "diagnosis.data", "Heart.csv"]


def content(name):
    return real_file(f"tables/{name}").read_bytes()


@pytest.mark.parametrize("name", READINGS)
def test_reads_with_its_label_named_only_where_several_could_be(name):
    label, ignore, size = READINGS[name]
    table = read(content(name), label=label if name in AMBIGUOUS else None, ignore=ignore)
    assert table.label == label
    assert (*table.sample.X.shape, len(table.sample.classes)) == size


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_the_true_label_is_among_the_candidates(name):
    with pytest.raises(InvalidInput, match=f"could be the label.*'{READINGS[name][0]}'"):
        read(content(name))


def test_latin_1_labels_keep_their_accents():
    assert "Délisse" in read(content("compote.txt"), label="Produit").sample.classes


def test_a_gene_table_is_transposed_and_joined_to_its_labels():
    genes, labels = content("data_set_ALL_AML_train.csv"), content("actual.csv")
    table = read(genes, labels=labels, transpose=True)
    X, y = load("golub-train")
    assert sorted(zip(table.sample.X.tolist(), labels_of(table), strict=True)) == sorted(
        zip(X.tolist(), y, strict=True)
    )
    for given in (None, labels):
        with pytest.raises(InvalidInput, match="transpose=true"):
            read(genes, labels=given)


def test_clean_sets_lose_nothing():
    paths = sorted(real_file("data").glob("*.csv.gz"))
    assert paths
    for path in paths:
        table, (X, y) = read(path.read_bytes()), load(path.name.removesuffix(".csv.gz"))
        np.testing.assert_array_equal(table.sample.X, X)
        assert labels_of(table) == y.tolist()
        assert table.warnings == []
