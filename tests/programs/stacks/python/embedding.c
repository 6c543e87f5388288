/* Runs its argument in an embedded Python. */
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *code, void *flags);
int Py_FinalizeEx(void);
int host_runs_script(const char *code);

__attribute__((noinline)) int host_runs_script(const char *code)
{
    return PyRun_SimpleStringFlags(code, 0) != 0;
}

int main(int count, char **arguments)
{
    Py_Initialize();
    int failed = host_runs_script(arguments[count - 1]);
    return Py_FinalizeEx() != 0 || failed;
}
