// Prints an interpreter's row of engine/record/python/layout.h, from its own headers.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#include <internal/pycore_runtime.h>
// It needs the one before it.
#include <internal/pycore_interp.h>

#define AT(type, field) printf(" %zu", offsetof(type, field))
#define SIZE(type) printf(" %zu", sizeof(type))
#define ABSENT() printf(" %zu", ~(size_t)0)

int main(void)
{
    printf("%d", PY_MINOR_VERSION);
    AT(PyThreadState, thread_id);
#if PY_MINOR_VERSION <= 10
    AT(PyThreadState, frame);
    ABSENT();
    AT(PyFrameObject, f_back);
    AT(PyFrameObject, f_code);
    AT(PyFrameObject, f_lasti);
#elif PY_MINOR_VERSION <= 12
    AT(PyThreadState, cframe);
    AT(_PyCFrame, current_frame);
    AT(_PyInterpreterFrame, previous);
    AT(_PyInterpreterFrame, f_code);
    AT(_PyInterpreterFrame, prev_instr);
#else
    AT(PyThreadState, current_frame);
    ABSENT();
    AT(_PyInterpreterFrame, previous);
    AT(_PyInterpreterFrame, f_executable);
    AT(_PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 12
    AT(_PyInterpreterFrame, owner);
#else
    ABSENT();
#endif
#if PY_MINOR_VERSION >= 11
    AT(PyCodeObject, co_code_adaptive);
#else
    SIZE(PyCodeObject);
#endif
    AT(PyCodeObject, co_filename);
    AT(PyCodeObject, co_name);
#if PY_MINOR_VERSION >= 10
    AT(PyCodeObject, co_linetable);
#else
    AT(PyCodeObject, co_lnotab);
#endif
    AT(PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 12
    AT(PyCodeObject, co_version);
#else
    ABSENT();
#endif
    SIZE(PyASCIIObject);
    SIZE(PyCompactUnicodeObject);
#if PY_MINOR_VERSION <= 12
    AT(PyInterpreterState, gc.collecting);
#else
    ABSENT();
#endif
}
