# The least of a GPU array package, on OpenCL. As in CUDA.jl, `a[i] = v` is one copy from the host.
module Arrays

const Handle = Ptr{Cvoid}
const cl = "libOpenCL.so.1"

check(status) = status == 0 || error("OpenCL returned $status")

function open_device()
    platform, device = Ref{Handle}(), Ref{Handle}()
    check(@ccall cl.clGetPlatformIDs(1::Cuint, platform::Ref{Handle}, C_NULL::Handle)::Cint)
    check(@ccall cl.clGetDeviceIDs(platform[]::Handle, 0xffffffff::UInt64, 1::Cuint,
                                   device::Ref{Handle}, C_NULL::Handle)::Cint)
    context = @ccall cl.clCreateContext(C_NULL::Handle, 1::Cuint, device::Ref{Handle},
                                        C_NULL::Handle, C_NULL::Handle, C_NULL::Handle)::Handle
    context, @ccall cl.clCreateCommandQueue(context::Handle, device[]::Handle, 0::UInt64,
                                            C_NULL::Handle)::Handle
end

const context, queue = open_device()

struct DeviceArray
    buffer::Handle
    length::Int
end

function DeviceArray(values::Vector{Float32})
    copy_host = 1 << 5
    buffer = @ccall cl.clCreateBuffer(context::Handle, copy_host::UInt64, sizeof(values)::Csize_t,
                                      values::Ptr{Float32}, C_NULL::Handle)::Handle
    DeviceArray(buffer, length(values))
end

function Base.setindex!(array::DeviceArray, value, index)
    check(@ccall cl.clEnqueueWriteBuffer(queue::Handle, array.buffer::Handle, 1::Cuint,
                                         (4 * (index - 1))::Csize_t, 4::Csize_t,
                                         Float32(value)::Ref{Float32}, 0::Cuint, C_NULL::Handle,
                                         C_NULL::Handle)::Cint)
end

"Returns a function that sets each element `a[i]` of the array to an expression in OpenCL C."
function elementwise(name, expression, array)
    source = "kernel void $name(global float *a) { int i = get_global_id(0); a[i] = $expression; }"
    program = @ccall cl.clCreateProgramWithSource(context::Handle, 1::Cuint, [source]::Ptr{Cstring},
                                                  C_NULL::Handle, C_NULL::Handle)::Handle
    check(@ccall cl.clBuildProgram(program::Handle, 0::Cuint, C_NULL::Handle, ""::Cstring,
                                   C_NULL::Handle, C_NULL::Handle)::Cint)
    kernel = @ccall cl.clCreateKernel(program::Handle, name::Cstring, C_NULL::Handle)::Handle
    check(@ccall cl.clSetKernelArg(kernel::Handle, 0::Cuint, sizeof(Handle)::Csize_t,
                                   array.buffer::Ref{Handle})::Cint)
    () -> check(@ccall cl.clEnqueueNDRangeKernel(queue::Handle, kernel::Handle, 1::Cuint,
                                                 C_NULL::Handle, array.length::Ref{Csize_t},
                                                 C_NULL::Handle, 0::Cuint, C_NULL::Handle,
                                                 C_NULL::Handle)::Cint)
end

synchronize() = check(@ccall cl.clFinish(queue::Handle)::Cint)

end
