"""SciPy's removed image functions, and its moved names.

`imread`, `imsave` and `imresize` are defined again with Pillow, which they used. The definitions keep what a plain
port loses: an array that is not uint8 was stretched so that its least value became 0 and its greatest 255, and a size
was given as rows and columns, as a percentage or as a fraction.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.renames import Rebuilt, gone, modules, moved
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual

rule = Rule(
    "scipy-names",
    __doc__,
    example=Example("from scipy.misc import logsumexp", "from scipy.special import logsumexp"),
    errors=(r"(?i)module 'scipy[\w.]*' has no attribute", r"cannot import name '\w+' from 'scipy[\w.]*'"),
)

_IMREAD = """
def $name(name, flatten=False, mode=None):
    import numpy as np
    from PIL import Image
    image = Image.open(name)
    if mode is None and image.mode == "P":
        mode = "RGBA" if "transparency" in image.info else "RGB"
    image = image.convert(mode or image.mode)
    return np.array(image.convert("F") if flatten else image.convert("L") if image.mode == "1" else image)
"""
_TO_BYTES = """    import numpy as np
    from PIL import Image
    arr = np.asarray(arr)
    if arr.dtype != np.uint8:  # SciPy stretched the values to 0..255.
        low, high = float(arr.min()), float(arr.max())
        arr = (((arr - low) * (255.0 / (high - low or 1))).clip(0, 255) + 0.5).astype(np.uint8)
"""
_IMSAVE = f"def $name(name, arr, format=None):\n{_TO_BYTES}    Image.fromarray(arr).save(name, format)"
_IMRESIZE = f"""def $name(arr, size, interp="bilinear"):
{_TO_BYTES}    if arr.ndim == 3:
        arr = np.moveaxis(arr, arr.shape.index(3 if 3 in arr.shape else 4), 2)
    image = Image.fromarray(arr)
    if np.ndim(size) == 0:
        scale = size / 100 if isinstance(size, (int, np.integer)) else size
        size = image.height * scale, image.width * scale
    resample = dict(nearest=0, lanczos=1, bilinear=2, bicubic=3, cubic=3)[interp]
    return np.array(image.resize((int(size[1]), int(size[0])), resample))
"""
_PILLOW = "Pillow is installed, as SciPy needed it to be"
_NUMPY = """absolute amax amin arange argmax argmin argsort array asarray concatenate cos diag dot exp eye float32
float64 floor hstack inf int32 int64 isnan linspace maximum mean median minimum nan ndarray newaxis ones pi random
reshape sin std sum transpose uint8 unique vstack where zeros zeros_like"""
_WINDOWS = "gaussian hann hamming blackman bartlett kaiser triang tukey boxcar"

TABLE = {
    **dict.fromkeys(("scipy.misc.imread", "scipy.ndimage.imread"), Rebuilt(_IMREAD, _PILLOW)),
    "scipy.misc.imsave": Rebuilt(_IMSAVE, _PILLOW),
    "scipy.misc.imresize": Rebuilt(_IMRESIZE, _PILLOW),
    **gone(
        "scipy.misc", "toimage fromimage imrotate imfilter imshow bytescale", "use Pillow; SciPy stretched to 0..255"
    ),
    **moved("scipy.misc", "scipy.special", "logsumexp comb factorial factorial2 factorialk"),
    **moved("scipy.misc", "scipy.datasets", "ascent face"),
    **modules(
        "scipy.ndimage", **dict.fromkeys(("interpolation", "filters", "measurements", "morphology"), "scipy.ndimage")
    ),
    **modules("scipy.sparse", **dict.fromkeys(("csr", "csc", "coo", "lil"), "scipy.sparse")),
    **moved("scipy", "numpy", _NUMPY),
    **moved("scipy", "numpy.emath", "log log2 log10 sqrt power"),
    **moved("scipy", "numpy.random", "rand randn"),
    **moved("scipy.signal", "scipy.signal.windows", _WINDOWS, hanning="hann"),
    **moved("scipy.integrate", trapz="trapezoid", cumtrapz="cumulative_trapezoid"),
    **gone("scipy.integrate", "simps", "use `simpson`, which treats an even number of points differently"),
    **gone("scipy.linalg", "pinv2", "use `pinv`"),
    **gone("scipy.stats", "itemfreq", "use `np.unique(x, return_counts=True)`"),
    **gone("scipy.interpolate", "interp2d spline", "use `RectBivariateSpline` or `make_interp_spline`"),
}
renames.register(rule, TABLE, emptied=("scipy.misc",))


@rule.on_call("scipy.misc.imresize")
def resize_mode(node: ast.Call, facts: Facts) -> Report | None:
    mode = syntax.argument(node, 3, "mode")
    if mode is None:
        return None
    return manual(mode, "the `imresize` defined here has no `mode`", "use Pillow's `Image.resize`")
