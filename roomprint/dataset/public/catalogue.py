"""The data sets that can be fetched. Free of pandas, so that `--help` is instant."""

from dataclasses import dataclass

PARTS = ("train", "test")


@dataclass(frozen=True)
class DataSet:
    name: str
    about: str
    credit: str
    licence: str
    url: str
    files: str
    """A regular expression for the paths that we use, below the publisher's top folder."""
    sha256: str
    """Of what `sha256sum` prints for those files in order of path. An archive's own bytes may change."""


_CATALOGUE = (
    DataSet(
        "tetam",
        "BLE in a hall with 12 anchors: 81 surveyed points (train) and 9 walks (test)",
        "F. S. Daniş, A. T. Naskali, A. T. Cemgil and C. Ersoy, An Indoor Localization Dataset and Data "
        "Collection Framework with High Precision Position Annotation, "
        "Pervasive and Mobile Computing 81, 2022",
        "CC0",
        "https://github.com/philotuxo/Position-Annotated-BLE-RSSI-Dataset/archive/"
        "77474b69dc7d73fc5b07b74d7b4b65f3235a663e.tar.gz",
        r"hst/set_1/sensor[0-9_.-]+\.mbd|trk/\w+_all_sensors\.mbd|cnf/tetam\.(?:dev|par)|map/tetam\.png",
        "ed09f578db2642eb91cef7c0bc4ab142e9128049c4984123725979396efe8ca4",
    ),
    DataSet(
        "wut-flat",
        "BLE in a flat with 6 anchors, on a moving robot: 4 runs (train) and a fifth (test)",
        "M. Kolakowski, BLE RSS dataset for fingerprinting radio map calibration, doi:10.5281/zenodo.5457591",
        "CC BY 4.0",
        "https://github.com/marckolak/ble-rss-fingerprints-calib2021/archive/"
        "0a69aaa7006909d3f8f9f3a14fcba9405d404fa5.tar.gz",
        r"(?:calibration/calibration_df|tests/test_robot_df|anchors|layout)\.csv",
        "3057b36420f33e31570cababf2d299eee001967c92ff719507a598d4ecaa5fc2",
    ),
    DataSet(
        "ujiindoorloc",
        "WiFi in three buildings with 520 access points: the survey (train) and later single scans (test)",
        "J. Torres-Sospedra et al., UJIIndoorLoc, UCI Machine Learning Repository, 2014, doi:10.24432/C5MS59",
        "CC BY 4.0",
        "https://archive.ics.uci.edu/static/public/310/ujiindoorloc.zip",
        r"(?:trainingData|validationData)\.csv",
        "15737f0f3189c61ea3ab67c389cb5656c509522d4023dfd6dd4ba0397b1f7038",
    ),
)

DATA_SETS = {each.name: each for each in _CATALOGUE}
