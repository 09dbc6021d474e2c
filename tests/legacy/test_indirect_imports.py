"""Code that is reached by name or by path, as test runners and plug-ins reach it."""

RUN_PYTEST = (
    "import sys, pytest\nsys.exit(pytest.main(['--assert=plain', '-q', '-p', 'no:cacheprovider', 'checks.py']))"
)


def test_names_in_strings_reach_the_old_torch(printed):
    checks = """
        from unittest import mock
        import pytest
        import torch

        @mock.patch("torch.nn.utils.clip_grad_norm", return_value=7)
        def test_decorator(clip):
            assert torch.nn.utils.clip_grad_norm([], 1) == 7

        def test_a_name_that_is_looked_up_at_each_use():
            before = torch.cuda.is_available()
            with mock.patch("torch.cuda.is_available", return_value="patched"):
                assert torch.cuda.is_available() == "patched"
            assert torch.cuda.is_available() is before

        def test_monkeypatch(monkeypatch):
            monkeypatch.setattr("torch.nn.init.xavier_uniform", len)
            assert torch.nn.init.xavier_uniform is len

        def test_a_later_name_cannot_be_patched():
            with pytest.raises(AttributeError):
                mock.patch("torch.no_grad").start()
    """
    assert printed(RUN_PYTEST, files={"checks.py": checks})[-1].startswith("4 passed")


def test_a_file_that_is_loaded_by_its_path_gets_the_old_torch(printed):
    script = """
        import importlib.util, pathlib
        for path in ("configs/small.py", pathlib.Path("configs/small.py").resolve()):
            spec = importlib.util.spec_from_file_location("config", path)
            config = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(config)
            print(config.half)
    """
    config = "import torch\nhalf = (torch.LongTensor([3]) / 2)[0]"
    assert printed(script, files={"configs/small.py": config}) == ["1", "1"]
