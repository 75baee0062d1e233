import builtins
import sys

import numpy as np
import pytest

import dubio


def test_a_lightgbm_that_lacks_openmp_ends_in_advice_that_works(monkeypatch):
    def without_openmp(name, *arguments, real=builtins.__import__, **keywords):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return real(name, *arguments, **keywords)

    monkeypatch.delitem(sys.modules, "dubio.training.tabular.boosting", raising=False)
    monkeypatch.setattr(builtins, "__import__", without_openmp)
    values, given = np.arange(40)[:, None], [0] * 20 + [1] * 20
    with pytest.raises(dubio.InputError, match=r"libgomp\.so\.1.*brew install libomp.*--model linear"):
        dubio.Classifier().fit(values, given)
    assert dubio.Classifier(model="linear").fit(values, given).score(values, given) > 0.9
