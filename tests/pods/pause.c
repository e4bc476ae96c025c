/* Holds a Pod's namespaces open. */
#include <unistd.h>

int main(void) {
    for (;;)
        pause();
}
