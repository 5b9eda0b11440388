/* The innermost loops of the matrix product. An element's sum does not depend on where its tile lies. */
#include "backends/cpu/vector/gemm.h"

/* Tiles of `rows` by `vectors`, from row `first` to row `end`. Each step adds a column of a times a row of b.
 * A last tile with a row too few computes its last row twice. */
TG_INLINE void multiply_tiles(const tg_product *product, int64_t first, int64_t end, int rows, int vectors) {
    const tg_product p = *product; /* a copy, which no store to c can change */
    int64_t last_lanes = p.n - (int64_t)(vectors - 1) * VEC_WIDTH;
    for (int64_t top = first; top < end; top += rows) {
        vec sums[TILE_ROWS][TILE_VECTORS];
        const float *a[TILE_ROWS], *b = p.b.at;
        bool whole = top + rows <= end;
        TG_UNROLL
        for (int i = 0; i < rows; i++) {
            a[i] = p.a.at + (top + i - (i == rows - 1 && !whole)) * p.a.down;
            TG_UNROLL
            for (int j = 0; j < vectors; j++) sums[i][j] = vec_zero();
        }

        for (int64_t left = p.k, step = 0; left > 0; left--, step += p.a.across, b += p.b.down) {
            vec b_row[TILE_VECTORS];
            TG_UNROLL
            for (int64_t j = 0; j < vectors; j++) b_row[j] = vec_load(b + j * VEC_WIDTH);
            TG_UNROLL
            for (int i = 0; i < rows; i++) {
                vec factor = vec_set(a[i][step]);
                TG_UNROLL
                for (int j = 0; j < vectors; j++) sums[i][j] = vec_fma(factor, b_row[j], sums[i][j]);
            }
        }

        TG_UNROLL
        for (int i = 0; i < rows; i++) {
            if (i == rows - 1 && !whole) break;
            TG_UNROLL
            for (int64_t j = 0; j < vectors; j++) {
                int64_t lanes = j == vectors - 1 ? last_lanes : VEC_WIDTH;
                vec sum = sums[i][j];
                if (p.addend) sum += vec_load_as(TG_F32, p.addend, (top + i) * p.addend_down + j * VEC_WIDTH, lanes);
                vec_store_as(TG_F32, p.c, (top + i) * p.c_down + j * VEC_WIDTH, lanes, sum);
            }
        }
    }
}

/* Full tiles, and then a lower one for the rows that are left. */
TG_INLINE void multiply_panel(const tg_product *p, int vectors) {
    int64_t left = p->m % TILE_ROWS, split = left > 4 ? p->m : p->m - left;
    multiply_tiles(p, 0, split, TILE_ROWS, vectors);
    if (left > 2) multiply_tiles(p, split, p->m, 4, vectors);
    else multiply_tiles(p, split, p->m, 2, vectors);
}

void tg_multiply_tiles(const tg_product *product) {
    switch (divide_up(product->n, VEC_WIDTH)) {
    case 1: multiply_panel(product, 1); break;
#if VEC_REGISTERS == 32
    case 2: multiply_panel(product, 2); break;
    case 3: multiply_panel(product, 3); break;
#endif
    default: multiply_panel(product, TILE_VECTORS);
    }
}

TG_INLINE void add_dots(vec *sums, const float *const *a, const float *const *b, int64_t step, int64_t lanes) {
    TG_UNROLL
    for (int i = 0; i < VEC_WIDTH; i++)
        sums[i] = vec_fma(vec_load_as(TG_F32, a[i / DOT_COLUMNS], step, lanes),
                          vec_load_as(TG_F32, b[i % DOT_COLUMNS], step, lanes), sums[i]);
}

/* VEC_WIDTH dot products, in the lanes of the result. Past an edge, the last row or column is repeated. */
TG_INLINE vec dot_tile(const tg_product *p, int64_t top, int64_t left) {
    const float *a[DOT_ROWS], *b[DOT_COLUMNS];
    vec sums[VEC_WIDTH];
    TG_UNROLL
    for (int i = 0; i < VEC_WIDTH; i++) {
        a[i / DOT_COLUMNS] = p->a.at + smaller(top + i / DOT_COLUMNS, p->m - 1) * p->a.down;
        b[i % DOT_COLUMNS] = p->b.at + smaller(left + i % DOT_COLUMNS, p->n - 1) * p->b.across;
        sums[i] = vec_zero();
    }
    int64_t step = 0;
    for (; step + VEC_WIDTH <= p->k; step += VEC_WIDTH) add_dots(sums, a, b, step, VEC_WIDTH);
    if (step < p->k) add_dots(sums, a, b, step, p->k % VEC_WIDTH);

    vec_transpose(sums);
    TG_UNROLL
    for (int i = VEC_WIDTH - 1; i > 0; i--) sums[i & (i - 1)] += sums[i]; /* as a binary tree */
    return sums[0];
}

void tg_multiply_dots(const tg_product *product) {
    const tg_product p = *product;
    for (int64_t top = 0; top < p.m; top += DOT_ROWS) {
        for (int64_t left = 0; left < p.n; left += DOT_COLUMNS) {
            float dots[VEC_WIDTH];
            vec_store(dots, dot_tile(&p, top, left));
            int64_t lanes = smaller(p.n - left, DOT_COLUMNS);
            for (int64_t i = 0; i < smaller(p.m - top, DOT_ROWS); i++) {
                for (int64_t j = 0; j < lanes; j++) {
                    float addend = p.addend ? p.addend[(top + i) * p.addend_down + left + j] : 0;
                    p.c[(top + i) * p.c_down + left + j] = dots[i * DOT_COLUMNS + j] + addend;
                }
            }
        }
    }
}
