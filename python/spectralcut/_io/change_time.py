"""The change time of a file. Unlike the modification time, no copy or archive can reset it."""

import os
import sys

if sys.platform == "win32":  # where `st_ctime` is the time of creation
    import ctypes
    from ctypes import wintypes

    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BACKUP_SEMANTICS = 0x80, 7, 3, 0x02000000
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000  # of 100 ns, since 1601

    class _BasicInfo(ctypes.Structure):
        _fields_ = (
            *((name, ctypes.c_int64) for name in ("created", "accessed", "written", "changed")),
            ("attributes", wintypes.DWORD),
        )

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t

    def get_change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """Return the change time of `path`, whose `os.stat` result is `status`."""
        name, info = os.fspath(path), _BasicInfo()
        raw_handle = _kernel.CreateFileW(
            name, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _BACKUP_SEMANTICS, None
        )
        if raw_handle != -1:
            handle = wintypes.HANDLE(raw_handle)
            _kernel.GetFileInformationByHandleEx(handle, 0, ctypes.byref(info), ctypes.sizeof(info))
            _kernel.CloseHandle(handle)
        # FAT stores no change time, and a copy may inherit that of its source.
        return max(100 * (int(info.changed) - _TICKS_BEFORE_1970), status.st_birthtime_ns)

else:

    def get_change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """Return the change time of `path`, whose `os.stat` result is `status`."""
        return status.st_ctime_ns
