import check_gpu
import pytest
import torch


@pytest.mark.parametrize(
    "device", ["cpu", *filter(None, [torch.accelerator.current_accelerator(check_available=True)])]
)
def test_the_check_of_a_gpu_passes(device, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["check_gpu.py", "--device", str(device), "--sizes", "--recipes"])
    assert check_gpu.main() == 0, capsys.readouterr().out


def test_the_check_fails_for_wrong_values():
    assert not check_gpu.closeness([torch.ones(2), torch.tensor([torch.nan])], [torch.ones(2), torch.ones(1)])[0]
    assert not check_gpu.closeness([torch.ones(2)], [torch.zeros(2)])[0]
