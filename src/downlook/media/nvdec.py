"""Decoding on an NVIDIA GPU, where the frames then stay."""

from av.codec.hwaccel import HWAccel


def nvdec_on(device: str) -> HWAccel:
    """For a video that this thread opens next. `device` is PyTorch's name, such as `cuda:1`."""
    import torch

    # FFmpeg refuses a primary context that PyTorch has begun to use, but takes it as the thread's current one.
    torch.cuda.set_device(device)
    torch.zeros(1, device=device)
    options: dict[str, object] = {"current_ctx": "1", "primary_ctx": "0"}
    return HWAccel("cuda", str(torch.cuda.current_device()), options=options, is_hw_owned=True)
