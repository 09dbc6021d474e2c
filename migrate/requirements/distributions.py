"""The package that provides a module. A name that is not here is never guessed: anyone can publish one by that name."""

from __future__ import annotations

import sys

from torch_migrate.requirements.releases import FLOORS
from torch_migrate.requirements.retired import SUCCESSORS, Wanted

_SAME_NAME = """
    accelerate aiohttp albumentations annoy autograd bokeh boto3 botocore cffi chardet click cloudpickle colorama
    colorlog configargparse cycler cytoolz dask dill docopt dominate easydict editdistance einops emoji fasttext
    fastprogress filelock fire flaky flask flask_cors ftfy future gdown gensim gevent graphviz gym gymnasium h5py
    hdf5storage hyperopt hypothesis imageio imgaug imutils inflect ipdb ipykernel ipywidgets isoweek jieba jinja2 joblib
    jsonlines jsonpickle jsonschema keras kornia librosa lightgbm lmdb loguru lpips lxml matplotlib mock more_itertools
    moviepy mpi4py msgpack munch natsort nbconvert nbformat networkx nibabel nltk nmslib numba numexpr numpy omegaconf
    onnx onnxruntime openpyxl optuna overrides packaging pandas pdpbox plotly plotnine plyfile prettytable
    pretrainedmodels psutil pyarrow pycocotools pydicom pydot pydub pygame pyglet pygments pyhocon pymongo pyparsing
    pyrouge pytest pytorch_lightning pytorch_pretrained_bert pytz redis regex requests responses rich sacrebleu
    sacred safetensors scipy seaborn sentencepiece setproctitle setuptools shapely simplejson six soundfile spacy
    sphinx sqlalchemy statsmodels sympy tables tabulate tensorboard tensorboardX tensorflow termcolor tifffile timm
    tokenizers toml toolz torch torchaudio torchfile torchmetrics torchnet torchsummary torchvision tornado tqdm
    transformers treeinterpreter trimesh typing_extensions ujson unidecode urllib3 wandb werkzeug wordcloud
    xgboost xlrd yacs
"""
_OTHER_NAME = """
    absl=absl-py attr=attrs bs4=beautifulsoup4 Crypto=pycryptodome cv2=opencv-python Cython=cython
    dateutil=python-dateutil fastText=fasttext feather=feather-format git=gitpython google.protobuf=protobuf
    grpc=grpcio hydra=hydra-core imblearn=imbalanced-learn IPython=ipython Levenshtein=levenshtein
    mpl_toolkits=matplotlib OpenGL=pyopengl past=future PIL=pillow progressbar=progressbar2 psycopg2=psycopg2-binary
    pylab=matplotlib PyQt5=pyqt5 pywt=pywavelets ruamel.yaml=ruamel.yaml SimpleITK=simpleitk skimage=scikit-image
    sklearn=scikit-learn skvideo=scikit-video yaml=pyyaml zmq=pyzmq _jsonnet=jsonnet
"""
_PROVIDERS = {module: Wanted(module.replace("_", "-")) for module in _SAME_NAME.split()}
_PROVIDERS |= {module: Wanted(name) for module, name in (pair.split("=") for pair in _OTHER_NAME.split())}
_PROVIDERS |= {module: SUCCESSORS[module] for module in ("bcolz", "torchtext", "faiss", "visdom")}
_PROVIDERS |= {name: Wanted(name, f">={FLOORS[name].current}") for name in ("torch", "torchvision")}
_PROVIDERS["pkg_resources"] = Wanted("setuptools", "<81")  # Later releases drop that module.

# Modules under these are separate packages.
NAMESPACES = ("google", "ruamel")

# Other packages that provide the same module, or always bring the one that does.
_ALSO_PROVIDED_BY = {
    "opencv-python": "opencv-python-headless opencv-contrib-python opencv-contrib-python-headless",
    "pillow": "pillow-simd",
    "psycopg2-binary": "psycopg2",
    "faiss-cpu": "faiss faiss-gpu",
    "tensorflow": "tensorflow-cpu tensorflow-gpu tf-nightly",
    "tensorboard": "tensorflow tb-nightly",
    "keras": "tensorflow",
    "onnxruntime": "onnxruntime-gpu",
    "fasttext": "fasttext-wheel",
    "levenshtein": "python-levenshtein",
    "progressbar2": "progressbar progressbar33",
    "pyqt5": "pyqt",
    "ipython": "jupyter ipykernel",
    "ipykernel": "jupyter",
    "ipywidgets": "jupyter",
    "nbconvert": "jupyter",
    "nbformat": "jupyter",
}

# conda-forge has these under the same name. The rest go to an environment's pip section.
IN_CONDA_FORGE = frozenset(
    """
    torch torchvision numpy scipy pandas matplotlib seaborn pillow scikit-learn scikit-image h5py tqdm six pyyaml nltk
    spacy gensim requests ipython ipykernel ipywidgets pytest networkx imageio joblib cython numba
    """.split()
)

_FORMER_STANDARD_LIBRARY = """
    __builtin__ __main__ _winreg aifc anydbm asynchat asyncore audioop BaseHTTPServer cgi CGIHTTPServer cgitb chunk
    commands ConfigParser Cookie cookielib copy_reg cPickle crypt cStringIO dbhash distutils dummy_thread
    dummy_threading exceptions formatter future_builtins htmlentitydefs HTMLParser httplib imghdr imp lib2to3 md5
    mimetools nntplib pipes Queue repr robotparser sets sha SimpleHTTPServer SimpleXMLRPCServer smtpd sndhdr
    SocketServer StringIO sunau telnetlib thread tkFileDialog tkFont Tkinter tkMessageBox ttk urllib2 urlparse UserDict
    UserList UserString uu xmlrpclib
"""
STANDARD_LIBRARY = sys.stdlib_module_names | frozenset(_FORMER_STANDARD_LIBRARY.split()) | {"tomllib"}


def provider(module: str) -> Wanted | None:
    return _PROVIDERS.get(module)


def names_for(module: str) -> set[str]:
    """The normalised names of requirements that would provide it. For an unknown module, those that look as if."""
    if known := provider(module):
        name = known.name.lower().replace(".", "-")
        return {name, *_ALSO_PROVIDED_BY.get(name, "").split()}
    name = module.lower().replace("_", "-").replace(".", "-")
    return {name, f"py{name}", f"python-{name}", f"pytorch-{name}", f"{name}3", f"{name}-python", f"{name}-py"}
