"""Coded concepts. What DICOM has no code for is in the private scheme 99LIVERUS."""

from pydicom.sr.coding import Code

PRIVATE = "99LIVERUS"

LIVER = Code("10200004", "SCT", "Liver")
ANATOMICAL_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
ELASTOGRAPHY = Code("130609", "DCM", "2D Shear Wave Elastography")
ELASTICITY = Code("110830", "DCM", "Elasticity")
SHEAR_WAVE_SPEED = Code("130611", "DCM", "Shear Wave Speed")
IQR = Code("130614", "DCM", "Interquartile Range of population")
IQR_OVER_MEDIAN = Code("130615", "DCM", "Interquartile Range to Median Ratio of population")
ATTENUATION = Code("131341", "DCM", "Ultrasound Attenuation Coefficient")
MEAN = Code("373098007", "SCT", "Mean")
MEDIAN = Code("373099004", "SCT", "Median")
STANDARD_DEVIATION = Code("386136009", "SCT", "Standard Deviation")
MINIMUM = Code("255605001", "SCT", "Minimum")
MAXIMUM = Code("56851009", "SCT", "Maximum")
YES = Code("373066001", "SCT", "Yes")
NO = Code("373067005", "SCT", "No")

ROI_PLACEMENT = Code("ROI", PRIVATE, "Placement in representative tissue")
FILL_IN = Code("FILLIN", PRIVATE, "Colour fill-in of the elastography box")
IMAGES_USED = Code("IMAGES", PRIVATE, "Number of images used")
RELIABLE = Code("RELIABLE", PRIVATE, "Exam is reliable")
LOWER_BOUND = Code("LOWERBOUND", PRIVATE, "Elasticity is a lower bound")
BACKSCATTER = Code("BSC", PRIVATE, "Backscatter coefficient at the centre of the band")
SCATTERER_DIAMETER = Code("ESD", PRIVATE, "Effective scatterer diameter")
CONCENTRATION = Code("EAC", PRIVATE, "Effective acoustic concentration")
BAND_LOW = Code("BANDLOW", PRIVATE, "Lowest frequency analysed")
BAND_HIGH = Code("BANDHIGH", PRIVATE, "Highest frequency analysed")

KPA = Code("kPa", "UCUM", "kPa")
M_S = Code("m/s", "UCUM", "m/s")
PERCENT = Code("%", "UCUM", "%")
RATIO = Code("{ratio}", "UCUM", "ratio")
COUNT = Code("{images}", "UCUM", "images")
DB_CM_MHZ = Code("dB/cm/MHz", "UCUM", "dB/cm/MHz")
DB_PER_CM_SR = Code("dB{re_1/cm/sr}", "UCUM", "dB re 1/(cm sr)")
DB_PER_CM3 = Code("dB{re_1/cm3}", "UCUM", "dB re 1/cm3")
MICROMETRE = Code("um", "UCUM", "um")
MHZ = Code("MHz", "UCUM", "MHz")
