#include "tests/io/files.h"

static tg_tensor *load(bytes content) {
    return tg_load_npy(ctx, file_of(content));
}

static bytes reversed_each(bytes values, size_t width) {
    char reversed[64];
    for (size_t i = 0; i < values.count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the count is a multiple of the width */
        reversed[i] = ((const char *)values.at)[i / width * width + width - 1 - i % width];
    return join((bytes){reversed, values.count}, NOTHING);
}

START_TEST(every_type_loads_in_both_byte_orders) {
    const struct {
        const char *little, *big;
        bytes values;
        tg_dtype dtype;
        double first, second;
    } types[] = {
        {"<f2", ">f2", ARRAY(uint16_t, 0x3E00, 0xFC00), TG_F16, 1.5, -INFINITY},
        {"<f4", ">f4", ARRAY(float, 1.5F, NAN), TG_F32, 1.5, NAN},
        {"<f8", ">f8", ARRAY(double, 0.1, -1e300), TG_F64, 0.1, -1e300},
        {"|i1", "i1", ARRAY(int8_t, -128, 127), TG_I32, -128, 127},
        {"<i2", ">i2", ARRAY(int16_t, -32768, 258), TG_I32, -32768, 258},
        {"=i4", ">i4", ARRAY(int32_t, INT32_MIN, 258), TG_I32, INT32_MIN, 258},
        {"<i8", ">i8", ARRAY(int64_t, INT64_MIN, 258), TG_I64, -0x1p63, 258},
        {"|u1", ">u1", ARRAY(uint8_t, 255, 1), TG_U8, 255, 1},
        {"<u2", ">u2", ARRAY(uint16_t, 65535, 258), TG_I32, 65535, 258},
        {"<u4", ">u4", ARRAY(uint32_t, UINT32_MAX, 258), TG_I64, UINT32_MAX, 258},
        {"<u8", ">u8", ARRAY(uint64_t, 1ULL << 62, 258), TG_I64, 0x1p62, 258},
        {"|b1", "b1", ARRAY(uint8_t, 0, 7), TG_BOOL, 0, 1},
    };
    for (int i = 0; i < COUNT(types); i++) {
        tg_tensor *expected = TENSOR(types[i].dtype, TG_DIMS(2), types[i].first, types[i].second);
        bytes values = types[i].values;
        ASSERT_SAME_BITS(load(npy_array(types[i].little, "(2,)", values)), expected);
        ASSERT_SAME_BITS(load(npy_array(types[i].big, "(2,)", reversed_each(values, values.count / 2))), expected);
    }
}
END_TEST

START_TEST(the_parts_of_a_complex_number_keep_their_order) {
    bytes values = ARRAY(float, 1, 2, 3, 4);
    ASSERT_SAME_BITS(load(npy_array(">c8", "(2,)", reversed_each(values, 4))),
                     tg_from(ctx, TG_C64, TG_DIMS(2), values.at, values.count));
}
END_TEST

START_TEST(fortran_order_is_honoured) {
    bytes values = BYTES("\0\0\0\6\0\2\0\10\0\4\0\12\0\1\0\7\0\3\0\11\0\5\0\13");
    tg_tensor *t = load(npy_file(1, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 2), }\n", values));
    ASSERT_SHAPE(t, TG_DIMS(2, 3, 2));
    ASSERT_VALUES(t, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
}
END_TEST

START_TEST(odd_shapes_load) {
    tg_tensor *scalar = load(npy_array("<f4", "()", ARRAY(float, 42)));
    ASSERT_SHAPE(scalar, TG_SCALAR);
    ASSERT_VALUES(scalar, 0, 42);
    ASSERT_SHAPE(load(npy_array("<f4", "(0,)", NOTHING)), TG_DIMS(0));
    ASSERT_SHAPE(load(npy_array("<i2", "(3, 0, 2)", NOTHING)), TG_DIMS(3, 0, 2));
    ASSERT_SAME_BITS(load(npy_array("|u1", "(184,)", repeat("", "\7", 184, ""))), tg_full(ctx, TG_U8, TG_DIMS(184), 7));
    ASSERT_SHAPE(load(npy_array("|u1", "(1,1,1,1,1,1,1,1)", BYTES("x"))), TG_DIMS(1, 1, 1, 1, 1, 1, 1, 1));
}
END_TEST

START_TEST(any_version_and_any_writer_loads) {
    const char *headers[] = {
        "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }      \n",
        "{\"shape\":(1,2),\"fortran_order\":False,\"descr\":\"<f4\"}",
        " { 'fortran_order' : False ,\n 'shape' : ( 1L , 2L , ) , 'descr' : '<f4' }\r\n",
    };
    for (int i = 0; i < COUNT(headers); i++) {
        for (int version = 1; version <= 3; version++) {
            bytes file = npy_file(version, headers[i], ARRAY(float, 3, 4));
            ASSERT_SAME_BITS(load(file), TENSOR(TG_F32, TG_DIMS(1, 2), 3, 4));
            ASSERT_SAME_BITS(load(gzipped(file)), TENSOR(TG_F32, TG_DIMS(1, 2), 3, 4));
        }
    }
}
END_TEST

START_TEST(a_bad_npy_file_is_refused_with_its_cause) {
    const char *headers[][2] = {
        {"[]", "expected a dictionary"},
        {"{descr: '<f4'}", "expected a string"},
        {"{'descr", "expected a closing quote"},
        {"{'descr' '<f4'}", "expected a colon"},
        {"{'descr': '<f4' 'shape': ()}", "expected a comma"},
        {"{'descr': '<f4', 'shape': ()}", "lacks 'fortran_order'"},
        {"{'shape': (), 'shape': ()}", "repeated key, \"shape\""},
        {"{'colour': 1}", "key, \"colour\""},
        {"{'descr': '|O'}", "cannot read the type \"|O\""},
        {"{'descr': '<U10'}", "cannot read the type \"<U10\""},
        {"{'descr': [('x', '<f4')]}", "named fields"},
        {"{'fortran_order': 0}", "True or False"},
        {"{'shape': 3}", "expected a shape"},
        {"{'shape': (-1,)}", "expected a length"},
        {"{'shape': (1 2)}", "expected a comma"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': ()} x", "expected the end"},
    };
    for (int i = 0; i < COUNT(headers); i++)
        ASSERT_REFUSED(tg_load_npy, npy_file(1, headers[i][0], ARRAY(float, 1)), headers[i][1]);
    ASSERT_REFUSED(tg_load_npy, npy_file(4, "{}", NOTHING), "version 4.0");
    ASSERT_REFUSED(tg_load_npy, BYTES("PK\3\4 and more"), ".npz");
    ASSERT_REFUSED(tg_load_npy, BYTES("a,b\n1,2\n3,4\n"), "not a .npy file");
    ASSERT_REFUSED(tg_load_npy, npy_array("<u8", "(2,)", ARRAY(uint64_t, 1, UINT64_MAX)),
                   "element 1 is 18446744073709551615");
}
END_TEST

START_TEST(a_saved_view_has_the_bytes_that_numpy_expects) {
    const char *path = scratch_path("out.npy");
    tg_save_npy(tg_transpose(TENSOR(TG_F32, TG_DIMS(2, 3), 0, 1, 2, 3, 4, 5), 0, 1), path);
    bytes header = repeat("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }", " ", 58, "\n");
    bytes expected = npy_file(1, header.at, ARRAY(float, 0, 3, 1, 4, 2, 5)), saved = contents(path);
    ck_assert_uint_eq(saved.count, 128 + 6 * sizeof(float));
    ck_assert_mem_eq(saved.at, expected.at, expected.count);
}
END_TEST

START_TEST(every_dtype_and_shape_survives_a_save) {
    const char *path = scratch_path("out.npy");
    const tg_dims shapes[] = {TG_SCALAR, TG_DIMS(0), TG_DIMS(184), TG_DIMS(0, 1000, 1000, 1000, 10, 1, 1, 1)};
    for (tg_dtype dtype = TG_F32; dtype <= TG_C128; dtype++) {
        for (int i = 0; i < COUNT(shapes) && dtype != TG_BF16; i++) {
            tg_tensor *t = tg_full(ctx, dtype, shapes[i], 1);
            tg_save_npy(t, path);
            ASSERT_SAME_BITS(tg_load_npy(ctx, path), t);
        }
    }
    tg_save_npy(tg_zeros(ctx, TG_BF16, TG_SCALAR), path);
    ASSERT_ERROR(ctx, TG_ERR_DTYPE, "NumPy has no bf16");
}
END_TEST

void add_npy_tests(TCase *tests) {
    tcase_add_test(tests, every_type_loads_in_both_byte_orders);
    tcase_add_test(tests, the_parts_of_a_complex_number_keep_their_order);
    tcase_add_test(tests, fortran_order_is_honoured);
    tcase_add_test(tests, odd_shapes_load);
    tcase_add_test(tests, any_version_and_any_writer_loads);
    tcase_add_test(tests, a_bad_npy_file_is_refused_with_its_cause);
    tcase_add_test(tests, a_saved_view_has_the_bytes_that_numpy_expects);
    tcase_add_test(tests, every_dtype_and_shape_survives_a_save);
}
