/* opengl SCENARIO: counts up in a buffer, in each of 50 steps. It is linked to OpenGL, and takes
 * its context from EGL, or from GLX if the scenario says so. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEPS = 50
};

static const char *const source = "#version 430\n"
                                  "layout(local_size_x = 16) in;\n"
                                  "layout(binding = 0) buffer Counts { int counts[]; };\n"
                                  "void main() { counts[gl_GlobalInvocationID.x]++; }";

static void use_egl(void)
{
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API) ||
        !eglMakeCurrent(display, NULL, NULL, eglCreateContext(display, NULL, NULL, version)))
        exit(1);
}

static void use_glx(void)
{
    Display *display = XOpenDisplay(NULL);
    GLXFBConfig *configs = display ? glXChooseFBConfig(display, 0, NULL, &(int){0}) : NULL;
    if (!configs)
        exit(1);
    GLXPbuffer surface = glXCreatePbuffer(display, *configs, (int[]){None});
    if (!glXMakeContextCurrent(display, surface, surface,
                               glXCreateNewContext(display, *configs, GLX_RGBA_TYPE, NULL, True)))
        exit(1);
}

static void use_program(void)
{
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER), program = glCreateProgram();
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glLinkProgram(program);
    glObjectLabel(GL_PROGRAM, program, -1, "count");
    glUseProgram(program);
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    int computes = !strstr(scenario, "only"), count = 0, errors = 0;
    PFNGLDISPATCHCOMPUTEPROC dispatch = glDispatchCompute;
    strstr(scenario, "glx") ? use_glx() : use_egl();
    if (strstr(scenario, "looked-up"))
        dispatch = (PFNGLDISPATCHCOMPUTEPROC)(strstr(scenario, "glx")
                                                  ? glXGetProcAddressARB(
                                                        (const GLubyte *)"glDispatchCompute")
                                                  : eglGetProcAddress("glDispatchCompute"));
    if (computes)
        use_program();
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glBufferData(GL_SHADER_STORAGE_BUFFER, 64 * sizeof(int), (int[64]){0}, GL_DYNAMIC_COPY);
    if (strstr(scenario, "query-buffer"))
        glBindBuffer(GL_QUERY_BUFFER, buffer);
    for (int step = 0; step < STEPS; step++) {
        if (strstr(scenario, "errors"))
            glEnable(0);
        if (computes)
            dispatch(4, 1, 1); // launches=50
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        if (strstr(scenario, "draw"))
            glDrawArrays(GL_POINTS, 0, 0);
        GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, UINT64_MAX); // syncs=50
        glDeleteSync(fence);
        glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof count, &count); // reads=50
        errors += glGetError() != GL_NO_ERROR;
    }
    printf("%d %d\n", count, errors);
    return 0;
}
