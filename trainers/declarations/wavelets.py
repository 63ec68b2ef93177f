"""The names that wavelet dropout accepts. Loads no torch, so a study file is checked quickly."""

from collections.abc import Iterable

MAX_LEVELS = 5


def band_names(dims: int, levels: int) -> tuple[str, ...]:
    """All bands of a transform, the approximation first. In 1D, L1 is the finest."""
    if dims not in (1, 2):
        raise ValueError(f"dims must be 1 or 2, not {dims!r}")
    if type(levels) is not int or not 1 <= levels <= MAX_LEVELS:
        raise ValueError(f"levels must be a whole number from 1 to {MAX_LEVELS}, not {levels!r}")
    if dims == 2:
        return ("LL", "LH", "HL", "HH")
    return ("A", *(f"L{level}" for level in range(1, levels + 1)))


def check_bands(bands: str | Iterable[str] | None, dims: int, levels: int) -> tuple[str, ...]:
    """`bands` in the spelling and order of `band_names`. None stands for the detail bands."""
    known = band_names(dims, levels)
    if bands is None:
        return known[1:]
    listed = bands if isinstance(bands, Iterable) and not isinstance(bands, str) else [bands]
    wanted = {str(band).upper() for band in listed}
    if not wanted or not wanted <= set(known):
        where = f" with levels={levels}" if dims == 1 else ""
        raise ValueError(f"bands must be one or more of {', '.join(known)}{where}, not {bands!r}")
    return tuple(band for band in known if band in wanted)


def check_wavelet(name: str) -> str:
    """PyWavelets' spelling of a discrete wavelet that reconstructs exactly."""
    import pywt

    # dmey only approximates Meyer's wavelet: it would change the input with no band dropped.
    exact = [wavelet for wavelet in pywt.wavelist(kind="discrete") if wavelet != "dmey"]
    if isinstance(name, str) and name.lower() in exact:
        return name.lower()
    families: dict[str, list[str]] = {}
    for wavelet in exact:
        families.setdefault(wavelet.rstrip("0123456789."), []).append(wavelet)
    accepted = ", ".join(
        f"{names[0]} to {names[-1]}" if len(names) > 1 else names[0] for names in families.values()
    )
    raise ValueError(
        f"wavelet must be a discrete PyWavelets wavelet that reconstructs exactly ({accepted}), "
        f"not {name!r}"
    )
