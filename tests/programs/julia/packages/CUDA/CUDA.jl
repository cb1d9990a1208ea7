# Makes the driver calls that CUDA.jl 6's source shows for each operation. It lies in this folder so
# that kprobe takes it for that package.
module CUDA

macro cu(name, arguments...)
    words = (:($(esc(argument)) % UInt64) for argument in arguments)
    types = Expr(:tuple, (:UInt64 for _ in arguments)...)
    :(ccall(($(QuoteNode(name)), "libcuda.so.1"), Cint, $types, $(words...)))
end

const cell = zeros(UInt64, 1)
address() = UInt64(pointer(cell))

function init()
    @cu cuInit 0
end

struct CuArray
    data::UInt64
end

function CuArray()
    @cu cuMemAlloc_v2 address() 4096
    CuArray(cell[1])
end

function kernel(name::String, nanoseconds)
    @cu cuModuleLoadData address() address()
    GC.@preserve name @cu cuModuleGetFunction address() cell[1] UInt64(pointer(name))
    @cu standin_set_duration cell[1] nanoseconds
    cell[1]
end

function launch(kernel)
    @cu cuLaunchKernel kernel 8 1 1 128 1 1 0 0 0 0
    nothing
end

function Base.getindex(array::CuArray, index)
    @cu cuStreamSynchronize 0
    @cu cuMemcpyDtoHAsync_v2 address() array.data 4 0
    @cu cuStreamSynchronize 0
    cell[1]
end

function Base.setindex!(array::CuArray, value, index)
    @cu cuMemcpyHtoDAsync_v2 array.data address() 4 0
    value
end

include("synchronization.jl")

end
