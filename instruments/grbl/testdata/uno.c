/* An Arduino Uno on a gantry, in simavr. It runs the firmware that it is given, with its serial port on stdin and stdout.
 * It counts the step pulses, closes a home switch at the top end of each axis, and writes the carriage's true position,
 * in steps from the switches, to stderr whenever a '~' arrives. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { AXES = 3, HERTZ = 16000000, CYCLES_PER_BYTE = 1600, FIRST_STEP_PIN = 2, FIRST_DIRECTION_PIN = 5, OCR1AL = 0x88 };

static const int switch_pins[AXES] = {1, 2, 4};
static long steps[AXES] = {-1500, -700, -100};
static avr_t *avr;

static avr_irq_t *pin(char port, int number) { return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), number); }

/* A closed switch pulls its pin low, against the firmware's pull-up. */
static void set_switches(void) {
    avr_ioport_external_t levels = {.name = 'B'};
    for (int axis = 0; axis < AXES; axis++) {
        levels.mask |= 1 << switch_pins[axis];
        levels.value |= (steps[axis] < 0) << switch_pins[axis];
    }
    avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('B'), &levels);
    for (int axis = 0; axis < AXES; axis++) avr_raise_irq(pin('B', switch_pins[axis]), steps[axis] < 0);
}

static void on_step(avr_irq_t *irq, uint32_t level, void *which) {
    long axis = (long)which;
    if (!level || irq->value) return;
    steps[axis] += pin('D', FIRST_DIRECTION_PIN + axis)->value ? -1 : 1;
    set_switches();
}

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) {
    putchar(value);
    fflush(stdout);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    elf_firmware_t firmware = {0};
    if (argc != 2 || elf_read_firmware(argv[1], &firmware) != 0) return 2;
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    firmware.frequency = HERTZ;
    avr_load_firmware(avr, &firmware);
    avr->data[OCR1AL] = 200; /* simavr stops a timer whose top is 0, which the firmware starts its steps with */
    uint32_t no_flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, NULL);
    for (long axis = 0; axis < AXES; axis++) avr_irq_register_notify(pin('D', FIRST_STEP_PIN + axis), on_step, (void *)axis);
    set_switches();
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (double start = seconds();;) {
        for (avr_cycle_count_t until = avr->cycle + CYCLES_PER_BYTE; avr->cycle < until;) {
            if (avr_run(avr) == cpu_Crashed) return 1;
        }
        unsigned char byte;
        ssize_t got = read(STDIN_FILENO, &byte, 1);
        if (got == 0) return 0;
        if (got == 1 && byte == '~') fprintf(stderr, "%ld %ld\n", steps[0], steps[1]);
        else if (got == 1) avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte);
        if ((double)avr->cycle / HERTZ > seconds() - start) usleep(1000);
    }
}
