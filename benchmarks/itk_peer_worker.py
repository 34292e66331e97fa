"""The peer's side of `itk_peer`, run by the peer's own interpreter: itk_peer_worker.py JOB.npz RESULT.npz."""

import sys
import time

import itk
import numpy as np

IMAGE, SPECTRA = itk.Image[itk.F, 2], itk.VectorImage[itk.F, 2]


def spectra(rf: np.ndarray, job: dict) -> "itk.VectorImage":
    image = itk.image_from_array(np.ascontiguousarray(rf, np.float32))
    image.SetSpacing(job["spacing_mm"].tolist())
    side_lines = itk.image_from_array(np.full(rf.shape, job["side_lines"], np.uint8))
    side_lines.CopyInformation(image)
    windows = itk.Spectra1DSupportWindowImageFilter.New(
        side_lines, FFT1DSize=int(job["gate"]), Step=int(job["step"])
    )
    windows.UpdateLargestPossibleRegion()
    transform = itk.Spectra1DImageFilter[IMAGE, type(windows.GetOutput()), SPECTRA].New()
    transform.SetInput(image)
    transform.SetSupportWindowImage(windows.GetOutput())
    transform.UpdateLargestPossibleRegion()
    return transform.GetOutput()


def measure(rf: np.ndarray, reference: np.ndarray, job: dict) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The spectra, attenuation and mean backscatter, all relative to the reference."""
    ratio = spectra(rf, job)
    values = itk.array_view_from_image(ratio)
    values /= reference
    mask = itk.image_from_array(np.ones(values.shape[:2], np.uint8))
    mask.CopyInformation(ratio)
    attenuation = itk.AttenuationImageFilter[SPECTRA, IMAGE].New()
    attenuation.SetInputMaskImage(mask)
    attenuation.SetLabelValue(1)
    attenuation.SetDirection(0)
    attenuation.SetConsiderNegativeAttenuations(True)
    backscatter = itk.BackscatterImageFilter[SPECTRA, IMAGE].New()
    for step in (attenuation, backscatter):
        step.SetInput(ratio)
        step.SetSamplingFrequencyMHz(float(job["sampling_mhz"]))
        step.SetFrequencyBandStartMHz(float(job["band_mhz"][0]))
        step.SetFrequencyBandEndMHz(float(job["band_mhz"][1]))
        step.Update()
    return values.copy(), *(itk.array_from_image(step.GetOutput()) for step in (attenuation, backscatter))


def main() -> None:
    job = dict(np.load(sys.argv[1]))
    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(1)
    reference = np.mean([itk.array_from_image(spectra(rf, job)) for rf in job["reference"]], axis=(0, 1))
    measure(job["scans"][0, 0], reference, job)  # The first call loads ITK's modules, which takes seconds.
    start = time.process_time()
    results = [[measure(rf, reference, job) for rf in scan] for scan in job["scans"]]
    seconds = (time.process_time() - start) / np.prod(job["scans"].shape[:2])
    ratio, attenuation, backscatter = (np.array([[r[i] for r in scan] for scan in results]) for i in range(3))
    ratio = ratio.mean(axis=(1, 2))
    np.savez(sys.argv[2], seconds=seconds, ratio=ratio, attenuation=attenuation, backscatter=backscatter)


if __name__ == "__main__":
    main()
