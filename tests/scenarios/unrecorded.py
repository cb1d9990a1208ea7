"""The driver's functions that calls.def leaves out, by reason. Each is a regular expression
for a name less its `cu` and its `_ptsz` or `_ptds`. Their time counts as the program's."""

VERSIONS = r"(_v\d)?"

REASONS = {
    "Reads what the driver has at hand, in less time than recording it would take": [
        r"(Array|Array3D|MipmappedArray|Ctx|GreenCtx|Device|DevicePrimaryCtx|Driver)Get\w*",
        r"(Func|Kernel|Library|Module|Mem|MemHost|MemPool|MemRange|Pointer|Stream)Get\w+",
        r"(Library|Module)Enumerate\w+",
        r"Graph\w*Get\w+",
        r"Device(CanAccessPeer|ComputeCapability|TotalMem)" + VERSIONS,
        r"GetError(Name|String)|FuncIsLoaded|StreamIsCapturing|CtxFromGreenCtx",
        r"Occupancy\w+|MemRetainAllocationHandle",
    ],
    "Stores a setting on the host, as quickly": [
        r"Ctx(Attach|PushCurrent|PopCurrent)" + VERSIONS,
        r"CtxSet(Current|Flags|CacheConfig|SharedMemConfig)",
        r"(DevicePrimaryCtxSetFlags|DeviceSetGraphMemAttribute|DeviceSetMemPool)" + VERSIONS,
        r"(Func|Kernel)Set\w+|ParamSet\w+",
        r"MemSetMemPool|MemPoolSetAttribute|PointerSetAttribute",
        r"Stream(Set|Copy)Attributes?|ThreadExchangeStreamCaptureMode",
    ],
    "Fills in a descriptor; the device sees it only through a launch": [
        r"(Tex|Surf)(Ref|Object)\w+|TensorMap\w+",
        r"Dev(Resource|SmResource)\w+|Link(Create|Destroy)" + VERSIONS,
    ],
    "Edits a graph that cannot run yet; instantiating it is recorded": [
        r"Graph(Create|ConditionalHandleCreate|DestroyNode|DebugDotPrint|NodeFindInClone)",
        r"Graph(Add|Remove)\w+",
        r"Graph(?!Exec)\w*Node(Set(Params|Event|Attribute)|CopyAttributes)" + VERSIONS,
        r"(Graph(Retain|Release))?UserObject\w*|StreamUpdateCaptureDependencies" + VERSIONS,
    ],
    "Sets up sharing with graphics or other GPUs, once, and leaves nothing in a stream": [
        r"Graphics(\w*Register\w+|UnregisterResource|\w*Resource[GS]et\w+)",
        r"GL(Init|CtxCreate|GetDevices|(Un)?[Rr]egisterBufferObject|SetBufferObjectMapFlags)"
        + VERSIONS,
        r"EGLStream\w+(Connect|ConnectWithFlags|Disconnect)|EventCreateFromEGLSync",
        r"VDPAU\w+|WGLGetDevice|ExternalMemoryGet\w+|Multicast\w+|LogicalEndpoint\w+",
    ],
    "Serves debuggers and checkpoints, outside the program's work": [
        r"(Checkpoint|Coredump|Logs)\w+|ProfilerInitialize",
        r"Device(Register|Unregister)AsyncNotification",
    ],
    "Finds functions: the first is wrapped, and the second's tables are private": [
        r"GetProcAddress" + VERSIONS,
        r"GetExportTable",
    ],
    "Takes 32-bit device addresses or sizes, and was replaced by its _v2 in CUDA 3.2": [
        r"Array(3D)?Create|Mem(Alloc|AllocHost|AllocPitch|Free)|GLMapBufferObject(Async)?",
        r"Memcpy([ADH]to[ADH]|2D|2DUnaligned|3D)(Async)?|MemsetD(2D)?(8|16|32)",
    ],
    "Takes a large structure by value; it hands on a frame that recorded calls have made": [
        r"EGLStreamProducerPresentFrame",
    ],
}
