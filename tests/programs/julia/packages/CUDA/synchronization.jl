# A wait polls for a while, and then sleeps while a thread of the package's own blocks in the driver.
const requests, answers = Channel{Int}(1), Channel{Int}(1)
const has_worker = Ref(false)

function worker(_)
    for stream in requests
        put!(answers, @cu cuStreamSynchronize stream)
    end
end

function start_worker()
    has_worker[] = true
    entry = @cfunction(worker, Cvoid, (Ptr{Cvoid},))
    @ccall pthread_create(Ref{UInt}()::Ref{UInt}, C_NULL::Ptr{Cvoid}, entry::Ptr{Cvoid},
                          C_NULL::Ptr{Cvoid})::Cint
end

function synchronize()
    for _ in 1:257
        if (@cu cuStreamQuery 0) == 0
            @cu cuStreamSynchronize 0
            return
        end
    end
    has_worker[] || start_worker()
    put!(requests, 0)
    take!(answers)
    nothing
end
