// What the kernels share. The Go code that writes each program defines the other names in capitals,
// and the macros in lower case come from kernels_generated.cl.

#define UNROLL _Pragma("unroll")

typedef __global const uint *Words;
typedef __global const float *Floats;

// times is a b, or a conj(b) if the sign is -1.
float2 times(float2 a, float2 b, float sign) {
    float2 product[1];
    multiply(product, &a, &b, &sign)
    return product[0];
}

// correlation is conj(gradient) light, or its conjugate if the sign is -1.
float2 correlation(float2 gradient, float2 light, float sign) {
    float2 sum = 0;
    correlate(&sum, &gradient, &light, &sign)
    return sum;
}

float2 complexAt(Words words, uint index) { return ((__global const float2 *)words)[index]; }

#ifdef LAYERS // The rest serves a Batch, whose words and records device_batch.go lays out.

// lightAt is the light that leaves a sample of the object, conjugated in a backward pass.
float2 lightAt(Words words, Words record, uint y, uint x) {
    const float value = ((Floats)words)[record[OBJECT] + y / PIXEL_SAMPLES * PIXELS + x / PIXEL_SAMPLES];
    float2 z = (float2)(value, 0);
    if (PHASE_OBJECTS) {
        const float halfTurn[2] = {0, 0.5f}, one = 1;
        transmit(&z, &value, &one, halfTurn)
    }
    Words beam = words + record[BEAM];
    z = times(times(z, complexAt(beam, x), 1), complexAt(beam, PIXELS * PIXEL_SAMPLES + y), 1);
    return (float2)(z.x, z.y * as_float(record[SIGN]));
}

// A relief is two words: where a layer's heights are, and where the terms of its slices are.
// heightAt takes cells that repeat with the period, and a margin at the height that follows the terms.
float heightAt(Words words, Words relief, uint y, uint x) {
    const uint row = y % CELLS / FEATURE_CELLS, column = x % CELLS / FEATURE_CELLS;
    return ((Floats)words)[row < FEATURES && column < FEATURES ? relief[0] + row * FEATURES + column : relief[1] + SLICES * TERMS];
}

Floats termsAt(Words words, Words relief, uint slice) { return (Floats)words + relief[1] + slice * TERMS; }

void heightsRound(float *near, Words words, Words relief, uint cell) {
    UNROLL for (uint i = 0; i < 9; i++) near[i] = heightAt(words, relief, cell / CELLS + CELLS - 1 + i / 3, cell % CELLS + CELLS - 1 + i % 3);
}

#define AREA (CELLS * CELLS)
#define SCREENS (LAYERS * SLICES)

float2 screenAt(Words words, Words reliefs, uint number, uint cell) {
    Words relief = reliefs + 2 * (number / SLICES);
    Floats terms = termsAt(words, relief, number % SLICES);
    const float one = 1;
    float near[9];
    float2 z;
    heightsRound(near, words, relief, cell);
    if (SOLID) screen(&z, near, terms) else transmit(&z, near + 4, &one, terms)
    return z;
}

// A sensor is four words, and then four tables of taps: for the readings' columns and rows, and for the samples' columns and rows.
// Each entry is three words: the first index, the number of weights, and where those are.
#define COHERENT(sensor) sensor[0]
#define READ_COLUMNS(sensor) sensor[1]
#define READ_ROWS(sensor) sensor[2]

float2 weighed(Words sensor, uint columnEntry, uint rowEntry, __global const float2 *values, uint width, bool squared) {
    Words across = sensor + 4 + 3 * columnEntry, along = sensor + 4 + 3 * rowEntry;
    float2 sum = 0;
    for (uint y = 0; y < along[1]; y++) {
        float2 row = 0;
        for (uint x = 0; x < across[1]; x++) {
            const float2 z = values[(along[0] + y) * width + across[0] + x];
            row += ((Floats)sensor)[across[2] + x] * (squared ? (float2)(dot(z, z), 0) : z);
        }
        sum += ((Floats)sensor)[along[2] + y] * row;
    }
    return sum;
}

// sense takes every so many readings of a field. It keeps what seedAt needs of each, once that is multiplied by the reading's slope.
void sense(Words sensor, uint point, __global const float2 *light, __global float *readings, __global float2 *coupled) {
    const uint columns = READ_COLUMNS(sensor);
    for (uint i = point; i < columns * READ_ROWS(sensor); i += SENSING_POINTS) {
        const float2 z = weighed(sensor, i % columns, columns + i / columns, light, WINDOW, !COHERENT(sensor));
        readings[i] = COHERENT(sensor) ? dot(z, z) : z.x;
        coupled[i] = COHERENT(sensor) ? 2 * z : (float2)(2, 0);
    }
}

void applySlopes(Words sensor, uint point, Floats slopes, __global float2 *coupled) {
    for (uint i = point; i < READ_COLUMNS(sensor) * READ_ROWS(sensor); i += SENSING_POINTS) coupled[i] *= slopes[i];
}

float2 seedAt(Words sensor, uint sample, float2 light, __global const float2 *coupled) {
    const uint skipped = READ_COLUMNS(sensor) + READ_ROWS(sensor);
    const float2 z = weighed(sensor, skipped + sample % WINDOW, skipped + WINDOW + sample / WINDOW, coupled, READ_COLUMNS(sensor), false);
    return COHERENT(sensor) ? z : z.x * light;
}

// The slopes of a cell are five: with respect to its own height, and to those to its left and right, above it and below.
#define WHOSE (SOLID ? 5 : 1)

// sumCell adds up the passes of some records, whose adjoints have left their correlations in kept.
void sumCell(__global float *slopes, Words words, Words records, uint count, __global const float2 *kept, uint layer, uint cell) {
    float sums[5] = {0, 0, 0, 0, 0}, near[9];
    for (uint from = 0, to; from < count; from = to) {
        const uint reliefs = records[from * RECORD + RELIEFS];
        for (to = from; to < count && records[to * RECORD + RELIEFS] == reliefs;) to++;
        Words relief = words + reliefs + 2 * layer;
        heightsRound(near, words, relief, cell);
        for (uint slice = 0; slice < SLICES; slice++) {
            float2 z = 0;
            for (uint i = from; i < to; i++) z += kept[((size_t)records[i * RECORD + SLOT] * SCREENS + layer * SLICES + slice) * AREA + cell];
            Floats terms = termsAt(words, relief, slice);
            if (SOLID) screenSlopes(sums, &z, near, terms) else sums[0] += z.x * terms[2] - z.y * terms[3];
        }
    }
    UNROLL for (uint i = 0; i < WHOSE; i++) slopes[(layer * WHOSE + i) * AREA + cell] = sums[i];
}

float sumFeature(__global const float *slopes, uint layer, uint feature) {
    slopes += layer * WHOSE * AREA;
    float sum = 0;
    for (uint i = 0; i < FEATURE_CELLS * FEATURE_CELLS; i++) {
        const uint y = feature / FEATURES * FEATURE_CELLS + i / FEATURE_CELLS, x = feature % FEATURES * FEATURE_CELLS + i % FEATURE_CELLS;
        sum += slopes[y * CELLS + x];
        if (SOLID)
            sum += slopes[AREA + y * CELLS + (x + 1) % CELLS] + slopes[2 * AREA + y * CELLS + (x + CELLS - 1) % CELLS] +
                   slopes[3 * AREA + (y + 1) % CELLS * CELLS + x] + slopes[4 * AREA + (y + CELLS - 1) % CELLS * CELLS + x];
    }
    return sum;
}

// The next three each give one of SHARES parts of a sum, which the host finishes in double precision.

float hopShare(__global const float2 *correlations, __global const float2 *spectrum, uint size, uint share) {
    float sum = 0;
    for (uint i = share; i < size * size; i += SHARES) sum += times(correlations[i], spectrum[i], 1).x;
    return sum;
}

// resinShare weighs one screen's correlations by the resin that it has: in slices, or for a thin layer in units of length.
float2 resinShare(Words words, Words reliefs, __global const float2 *kept, uint number, uint share) {
    Words relief = reliefs + 2 * (number / SLICES);
    float2 sum = 0;
    for (uint cell = share; cell < AREA; cell += SHARES) {
        const float2 z = kept[number * AREA + cell];
        float near[9];
        heightsRound(near, words, relief, cell);
        if (SOLID) weigh(&sum, &z, near, termsAt(words, relief, number % SLICES)) else sum += z * near[4];
    }
    return sum;
}

// phaseSlope is that of one column of the input plane or, counting on, of one row.
float phaseSlope(__global const float2 *correlations, uint line) {
    const uint side = PIXELS * PIXEL_SAMPLES;
    float sum = 0;
    for (uint i = 0; i < side; i++) sum -= correlations[line < side ? i * side + line : (line - side) * side + i].y;
    return sum;
}

#endif
