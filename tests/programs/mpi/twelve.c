/* With -DLIBRARY, a stand-in for the call that has the most arguments. Otherwise a program that makes it. */
int MPI_Sendrecv(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int *sum);

#ifdef LIBRARY
int MPI_Init(void);
int MPI_Init(void)
{
    return 0;
}

int MPI_Sendrecv(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int *sum)
{
    *sum = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
    return -7;
}
#else
int main(void)
{
    int sum_of_squares = 0;
    return MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, &sum_of_squares) != -7 || sum_of_squares != 506;
}
#endif
