"""Where the 121 datasets of the AutoML comparison are, and their shapes.

The list is that of Helali et al., "A Scalable AutoML Approach Based on Graph Neural Networks".
"""

from typing import NamedTuple


class Entry(NamedTuple):
    site: str
    key: str  # the dataset's number or name at the site
    target: str
    rows: int
    features: int  # with any row id
    classes: int  # 0 for regression
    row_id: str = ""

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(self.classes, "multiclass")


_OPENML = {
    "abalone": ("183", "Class_number_of_rings", 4_177, 8, 28),
    "adult": ("1590", "class", 48_842, 14, 2),
    "ailerons": ("734", "binaryClass", 13_750, 40, 2),
    "airlines": ("1169", "Delay", 539_383, 7, 2),
    "albert": ("41147", "class", 425_240, 78, 2),
    "Amazon_employee_access": ("4135", "target", 32_769, 9, 2),
    "analcatdata_supreme": ("728", "binaryClass", 4_052, 7, 2),
    "APSFailure": ("41138", "class", 76_000, 170, 2),
    "Australian": ("40981", "A15", 690, 14, 2),
    "bank-marketing": ("1461", "Class", 45_211, 16, 2),
    "bank32nh_558": ("558", "rej", 8_192, 32, 0),
    "bank32nh_833": ("833", "binaryClass", 8_192, 32, 2),
    "bank8FM": ("572", "rej", 8_192, 8, 0),
    "blood-transfusion-service-center": ("1464", "Class", 748, 4, 2),
    "car": ("40975", "class", 1_728, 6, 4),
    "christine": ("41142", "class", 5_418, 1_636, 2),
    "cnae-9": ("1468", "Class", 1_080, 856, 9),
    "connect-4": ("40668", "class", 67_557, 42, 3),
    "covertype": ("1596", "class", 581_012, 54, 7),
    "cpu_act_573": ("573", "usr", 8_192, 21, 0),
    "cpu_act_761": ("761", "binaryClass", 8_192, 21, 2),
    "cpu_small_227": ("227", "usr", 8_192, 12, 0),
    "cpu_small_735": ("735", "binaryClass", 8_192, 12, 2),
    "credit-g": ("31", "class", 1_000, 20, 2),
    "debutanizer": ("23516", "y", 2_394, 7, 0),
    "delta_ailerons": ("803", "binaryClass", 7_129, 5, 2),
    "delta_elevators": ("819", "binaryClass", 9_517, 6, 2),
    "dilbert": ("41163", "class", 10_000, 2_000, 5),
    "dionis": ("41167", "class", 416_188, 60, 355),
    "eeg-eye-state": ("1471", "Class", 14_980, 14, 2),
    "electricity": ("151", "class", 45_312, 8, 2),
    "fabert": ("41164", "class", 8_237, 800, 7),
    "Fashion-MNIST": ("40996", "class", 70_000, 784, 10),
    "fri_c1_1000_25": ("917", "binaryClass", 1_000, 25, 2),
    "guillermo": ("41159", "class", 20_000, 4_296, 2),
    "helena": ("41169", "class", 65_196, 27, 100),
    "higgs": ("23512", "class", 98_050, 28, 2),
    "jannis": ("41168", "class", 83_733, 54, 4),
    "jasmine": ("41143", "class", 2_984, 144, 2),
    "jm1": ("1053", "defects", 10_885, 21, 2),
    "jungle_chess_2pcs_raw_endgame_complete": ("41027", "class", 44_819, 6, 3),
    "kc1": ("1067", "defects", 2_109, 21, 2),
    "KDDCup09_appetency": ("1111", "APPETENCY", 50_000, 230, 2),
    "kin8nm_189": ("189", "y", 8_192, 8, 0),
    "kin8nm_807": ("807", "binaryClass", 8_192, 8, 2),
    "kr-vs-kp": ("3", "class", 3_196, 36, 2),
    "kropt": ("184", "game", 28_056, 6, 18),
    "MagicTelescope": ("1120", "class:", 19_020, 11, 2, "ID"),
    "mammography": ("310", "class", 11_183, 6, 2),
    "mc1": ("1056", "c", 9_466, 38, 2),
    "mfeat-factors": ("12", "class", 2_000, 216, 10),
    "MiniBooNE": ("41150", "signal", 130_064, 50, 2),
    "mnist_784": ("554", "class", 70_000, 784, 10),
    "Moneyball": ("41021", "RS", 1_232, 14, 0),
    "nomao": ("1486", "Class", 34_465, 118, 2),
    "numerai28.6": ("23517", "attribute_21", 96_320, 21, 2),
    "optdigits": ("28", "class", 5_620, 64, 10),
    "OVA_Breast": ("1128", "Tissue", 1_545, 10_936, 2, "ID_REF"),
    "ozone-level-8hr": ("1487", "Class", 2_534, 72, 2),
    "page-blocks": ("1021", "binaryClass", 5_473, 10, 2),
    "pc4": ("1049", "c", 1_458, 37, 2),
    "pendigits": ("32", "class", 10_992, 16, 10),
    "phoneme": ("1489", "Class", 5_404, 5, 2),
    "pollen_529": ("529", "DENSITY", 3_848, 5, 0, "OBSERVATION_NUMBER"),
    "pollen_871": ("871", "binaryClass", 3_848, 5, 2),
    "puma32H_308": ("308", "thetadd6", 8_192, 32, 0),
    "puma32H_752": ("752", "binaryClass", 8_192, 32, 2),
    "puma8NH_225": ("225", "thetadd3", 8_192, 8, 0),
    "puma8NH_816": ("816", "binaryClass", 8_192, 8, 2),
    "quake": ("772", "binaryClass", 2_178, 3, 2),
    "rainfall_bangladesh": ("41539", "Rainfall", 16_755, 3, 0),
    "riccardo": ("41161", "class", 20_000, 4_296, 2),
    "robert": ("41165", "class", 10_000, 7_200, 10),
    "satimage": ("182", "class", 6_430, 36, 6),
    "segment": ("40984", "class", 2_310, 19, 7),
    "shuttle": ("40685", "class", 58_000, 9, 7),
    "sick": ("38", "Class", 3_772, 29, 2),
    "socmob": ("541", "counts_for_sons_current_occupation", 1_156, 5, 0),
    "space_ga_507": ("507", "ln(VOTES/POP)", 3_107, 6, 0),
    "space_ga_737": ("737", "binaryClass", 3_107, 6, 2),
    "splice": ("46", "Class", 3_190, 61, 3, "Instance_name"),
    "stock": ("223", "company10", 950, 9, 0),
    "sulfur": ("23515", "y1", 10_081, 6, 0),
    "sylvine": ("41146", "class", 5_124, 20, 2),
    "us_crime": ("315", "ViolentCrimesPerPop", 1_994, 127, 0),
    "vehicle": ("54", "Class", 846, 18, 4),
    "volkert": ("41166", "class", 58_310, 180, 10),
    "waveform-5000": ("979", "binaryClass", 5_000, 40, 2),
    "weather_izmir": ("42369", "Mean_temperature", 1_461, 9, 0),
    "wind_503": ("503", "MAL", 6_574, 14, 0),
    "wind_847": ("847", "binaryClass", 6_574, 14, 2),
    "witmer_census_1980": ("668", "HSPerc", 50, 5, 0, "STATE"),
}

# Under the names of the pinned release. The paper gives mv 11 features, but PMLB's table has 10.
_PMLB = {
    "2dplanes": ("215_2dplanes", "target", 40_768, 10, 0),
    "bng_breastTumor": ("1201_BNG_breastTumor", "target", 116_640, 9, 0),
    "bng_echomonths": ("1199_BNG_echoMonths", "target", 17_496, 9, 0),
    "bng_lowbwt": ("1193_BNG_lowbwt", "target", 31_104, 9, 0),
    "bng_pbc": ("1191_BNG_pbc", "target", 1_000_000, 18, 0),
    "bng_pharynx": ("1196_BNG_pharynx", "target", 1_000_000, 10, 0),
    "bng_pwLinear": ("1203_BNG_pwLinear", "target", 177_147, 10, 0),
    "breast_cancer_wisconsin": ("breast_cancer_wisconsin", "target", 569, 30, 2),
    "car_evaluation": ("car_evaluation", "target", 1_728, 21, 4),
    "fried": ("564_fried", "target", 40_768, 10, 0),
    "glass": ("glass", "target", 205, 9, 5),
    "Hill_Valley_with_noise": ("Hill_Valley_with_noise", "target", 1_212, 100, 2),
    "Hill_Valley_without_noise": ("Hill_Valley_without_noise", "target", 1_212, 100, 2),
    "house_16H": ("574_house_16H", "target", 22_784, 16, 0),
    "house_8L": ("218_house_8L", "target", 22_784, 8, 0),
    "houses": ("537_houses", "target", 20_640, 8, 0),
    "ionosphere": ("ionosphere", "target", 351, 34, 2),
    "mv": ("344_mv", "target", 40_768, 10, 0),
    "poker": ("1595_poker", "target", 1_025_010, 10, 0),
    "pol": ("201_pol", "target", 15_000, 48, 0),
    "spambase": ("spambase", "target", 4_601, 57, 2),
    "wine_quality_red": ("wine_quality_red", "target", 1_599, 11, 6),
    "wine_quality_white": ("wine_quality_white", "target", 4_898, 11, 7),
}

_KAGGLE = {
    "detecting-insults-in-social-commentary": (
        "detecting-insults-in-social-commentary",
        "Insult",
        3_947,
        2,
        2,
    ),
    "housing-prices": (
        "house-prices-advanced-regression-techniques",
        "SalePrice",
        1_460,
        80,
        0,
        "Id",
    ),
    "mercedes-benz-greener-manufacturing": (
        "mercedes-benz-greener-manufacturing",
        "y",
        4_209,
        377,
        0,
        "ID",
    ),
    "sentiment-analysis-on-movie-reviews": (
        "sentiment-analysis-on-movie-reviews",
        "Sentiment",
        156_060,
        3,
        5,
        "PhraseId",
    ),
    "spooky-author-identification": ("spooky-author-identification", "author", 19_579, 2, 3, "id"),
    "titanic": ("titanic", "Survived", 891, 11, 2, "PassengerId"),
}

_SITES: dict[str, dict] = {"openml": _OPENML, "pmlb": _PMLB, "kaggle": _KAGGLE}
ENTRIES = {
    name: Entry(site, *facts) for site, listed in _SITES.items() for name, facts in listed.items()
}
