"""Says in plain words what fails, and what should happen instead."""

from clreduce.oracle.failure import Failure

_DEATHS = {"SIGSEGV": "segfaults", "SIGABRT": "aborts"}


def symptom(failure: Failure) -> str:
    """A clause such as "clBuildProgram segfaults", as plain text."""
    signature = failure.signature
    call, detail = signature.call or "The driver", signature.detail
    match signature.kind:
        case "crash":
            return f"{call} {_DEATHS.get(detail) or f'ends the process ({detail})'}"
        case "error":
            return f"{call} returns {detail}"
        case "hang":
            return f"{call} hangs"
        case "memory":
            return f"{call} uses more than {(failure.memory or 0) >> 20} MiB"
        case "log":
            return f"The build log matches '{detail}'"
        case "output":
            return f"The output matches '{detail}'"
        case "wrong-output":
            return "Wrong results"
        case "slow":
            return f"{call} takes more than {failure.seconds or 0:.3g} s"
        case "script":
            return "A test script finds a fault"


def expectation(failure: Failure) -> str:
    """A sentence on what a sound driver does, as plain text."""
    call = failure.signature.call or "Each call"
    match failure.signature.kind:
        case "crash" | "hang":
            return f"{call} returns, with success or with an error code."
        case "error":
            return f"{call} returns CL_SUCCESS."
        case "memory":
            return f"{call} needs little memory for a case of this size."
        case "log" | "output":
            return "The case builds and runs without that message."
        case "wrong-output":
            return "The kernel gives the results that OpenCL C defines."
        case "slow":
            return f"{call} ends well within {failure.seconds or 0:.3g} s."
        case "script":
            return "The case builds and runs without the fault."
