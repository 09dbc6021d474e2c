"""All that is modelled of torch."""

from __future__ import annotations

import re

from torch_migrate.transforms.domain.classes import PACKED, STATE_DICT, VARIABLE
from torch_migrate.transforms.domain.dtypes import TYPE_NAME
from torch_migrate.transforms.domain.values import BOOL, FLOAT, INT, SWITCH, Sort
from torch_migrate.transforms.models import files
from torch_migrate.transforms.models.library import (
    FamilyModel,
    Library,
    Model,
    SortModel,
    first_argument,
    gives,
    makes_object,
)
from torch_migrate.transforms.models.python import functions as python_functions
from torch_migrate.transforms.models.python import sequences
from torch_migrate.transforms.models.torch import (
    data,
    factories,
    functional,
    functions,
    hooks,
    layers,
    modules,
    names,
    operations,
    operators,
    utilities,
)

_FUNCTIONS: dict[str, Model] = {
    "torch.Size": functions.size,
    "torch.arange": factories.arange,
    "torch.as_tensor": factories.from_data,
    "torch.atleast_1d": functions.atleast_1d,
    "torch.cat": functions.cat,
    "torch.device": functions.device,
    "torch.eig": functions.two_matrices,
    "torch.empty": factories.filled,
    "torch.eye": factories.eye,
    "torch.from_numpy": factories.from_numpy,
    "torch.gels": functions.two_matrices,
    "torch.gesv": functions.solve,
    "torch.is_tensor": gives(BOOL),
    "torch.linspace": factories.spaced,
    "torch.load": files.load_checkpoint,
    "torch.logspace": factories.spaced,
    "torch.normal": factories.normal,
    "torch.ones": factories.filled,
    "torch.qr": functions.two_matrices,
    "torch.rand": factories.random,
    "torch.randint": factories.randint,
    "torch.randn": factories.random,
    "torch.randperm": factories.randperm,
    "torch.range": factories.spaced,
    "torch.save": files.save,
    "torch.stack": functions.stack,
    "torch.svd": functions.svd,
    "torch.symeig": functions.symeig,
    "torch.tensor": factories.from_data,
    "torch.trtrs": functions.solve,
    "torch.zeros": factories.filled,
    VARIABLE: factories.variable,
    "torch.autograd.backward": functions.differentiate,
    "torch.autograd.grad": functions.differentiate,
    "torch.cuda.device_count": gives(INT._replace(tags=SWITCH)),
    "torch.cuda.is_available": gives(BOOL._replace(tags=SWITCH)),
    "torch.multiprocessing.Process": python_functions.thread,
    "torch.multiprocessing.Queue": sequences.make_queue,
    "torch.nn.Parameter": factories.parameter,
    "torch.nn.functional.cosine_similarity": functional.cosine_similarity,
    "torch.nn.functional.embedding": functional.embedding,
    "torch.nn.functional.linear": functional.linear,
    "torch.nn.functional.pairwise_distance": functional.pairwise_distance,
    "torch.nn.utils.clip_grad_norm": gives(FLOAT._replace(sort=Sort.BOXED)),
    "torch.nn.utils.rnn.pack_padded_sequence": utilities.pack,
    "torch.nn.utils.rnn.pad_packed_sequence": utilities.unpack,
    PACKED: utilities.pack,
    "torch.nn.utils.weight_norm": utilities.weight_norm,
    "torch.utils.data.ConcatDataset": data.concatenated,
    "torch.utils.data.Subset": first_argument,
    "torch.utils.data.dataloader.default_collate": data.default_collate,
    "torch.utils.data.random_split": data.random_split,
}

_FAMILIES: dict[str, FamilyModel] = {
    f"({TYPE_NAME.pattern})": factories.typed,
    r"torch\.(\w*)_like": factories.like,
    r"torch\.(\w+)": functions.method_as_function,
    r"torch\.Tensor\.(\w+)": functions.bound_method,
    r"torch\.sparse\.(.*)Tensor": factories.sparse,
    r"torch\.nn\.functional\.(.+)": functional.other,
    r"torch\.nn\.init\.(.+)": utilities.initialise,
    r"(torch\.nn\.(?:Module|Parameter)List)": layers.make_list,
    r"(torch\.(?:nn|optim|optim\.lr_scheduler|utils\.data|distributions)\.[A-Z]\w*)": makes_object,
}

_OBJECTS = {
    re.escape(PACKED): utilities.PACKED_SEQUENCE,
    re.escape(STATE_DICT): modules.STATE,
    r"torch\.nn\.ModuleList": layers.MODULE_LIST,
    r"torch\.nn\.ModuleDict": layers.MODULE_DICT,
    r"torch\.nn\.ParameterList": layers.PARAMETER_LIST,
    r"torch\.nn\..+": layers.LAYER,
    r"torch\.distributions\..+": utilities.DISTRIBUTION,
    r"torch\.optim\..+": utilities.OPTIMIZER,
    r"torch\.utils\.data\.DataLoader": data.DATA_LOADER,
    r"torch\.utils\.data\.TensorDataset": data.TENSOR_DATASET,
}

_TENSOR = SortModel(
    attribute=operations.attribute,
    method=operations.method,
    element=operators.element,
    item=operators.item,
    unary=operators.unary,
)

LIBRARY = Library(
    packages=("torch",),
    canonical=names.canonical,
    from_star=names.from_star,
    functions=_FUNCTIONS,
    families=_FAMILIES,
    sorts={Sort.TENSOR: _TENSOR},
    objects=_OBJECTS,
    arithmetic=operators.arithmetic,
    compare=operators.compare,
    type_test=hooks.type_test,
    type_predicates={"torch.is_tensor": "torch.Tensor"},
)
