"""The figures that "Deep CNN for Indoor Localization in IoT-Sensor Systems" reports. Accuracy is in %."""

# Keys start with (cell size in m, access points).
BATCH = {(5.0, 5): 60, (5.0, 10): 60, (2.0, 5): 200, (2.0, 10): 300}
KURTOSIS_BATCH, KURTOSIS_STEPS = 400, 190

TABLES_3_4 = {  # (accuracy, iterations)
    (5.0, 5): {"SGD": (89.93, 690), "RMSProp": (90.8, 1610), "Adam": (93.92, 228)},
    (5.0, 10): {"SGD": (97.57, 575), "RMSProp": (98.9, 1610), "Adam": (98.96, 228)},
    (2.0, 5): {"SGD": (80.43, 4350), "RMSProp": (80.53, 2900), "Adam": (81.93, 435)},
    (2.0, 10): {"SGD": (91.14, 3800), "RMSProp": (90.71, 1900), "Adam": (91.57, 285)},
}

READS = (2, 10, 20, 25, 30)
TABLES_5_6 = {  # (accuracy, milliseconds a prediction) for each of READS
    (5.0, 5): ((79.34, 0.24), (84.0, 0.29), (95.83, 0.36), (95.92, 0.83), (96.35, 0.91)),
    (5.0, 10): ((91.57, 0.3), (96.88, 0.48), (98.96, 0.58), (99.31, 1.3), (99.88, 1.5)),
    (2.0, 5): ((47.71, 0.17), (65.0, 0.27), (81.93, 0.3), (82.35, 0.69), (82.86, 0.93)),
    (2.0, 10): ((72.07, 0.2), (85.36, 0.28), (91.57, 0.68), (None, None), (None, None)),
}

TABLE_8 = {
    "0 layers": 83.3,
    "1 layer": None,
    "CNNLocWoC": 91.57,
    "3 layers": 88.43,
    "4 layers": 83.29,
    "5 layers": 82.0,
}

TABLE_9 = {
    "Trilateration": 30.0,
    "Classic NN": 80.76,
    "Classic NN2": 84.75,
    "CNNLocWoC": 91.57,
    "CNNLocWC": 94.13,
}

ERRORS_NEXT_DOOR = {"CNNLocWC": 96.75}
