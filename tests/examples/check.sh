#!/usr/bin/env bash
# check.sh FOLDER NAME: runs the examples in that folder as a user would. NAME picks a function check_NAME.
set -euo pipefail
examples=$(realpath "$1")
fixtures=$(realpath "$(dirname "${BASH_SOURCE[0]}")/fixtures")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    tail -n 40 log >&2
    echo "FAILED: $*" >&2
    exit 1
}

# run EXAMPLE OPTION...: its output is then in the file log.
run() {
    "$examples/$1" "${@:2}" >log 2>&1 || fail "$* ended with status $?"
}

says() {
    grep -qE -- "$1" log || fail "the output lacks: $1"
}

# figure LABEL: the number after it.
figure() {
    grep -oE -m1 -- "$1 *[0-9.]+" log | grep -oE '[0-9.]+$' || fail "the output lacks: $1"
}

# reaches LABEL CONDITION, such as: reaches "loss:" "<= 2"
reaches() {
    local value
    value=$(figure "$1")
    echo "$1 $value"
    awk "BEGIN { exit !($value $2) }" || fail "$1 $value is not $2"
}

# refuses MESSAGE EXAMPLE OPTION...
refuses() {
    local status=0
    "$examples/$2" "${@:3}" >log 2>&1 || status=$?
    ((status == 1 || status == 2)) || fail "${*:2} ended with status $status"
    says "$1"
}

drew() {
    [[ $(<"$1") == *'<polyline'*'</svg>' ]] || fail "$1 holds no curve"
}

# The first 512 images of each part of Fashion-MNIST, in the folder small.
make_small_fashion() {
    local part from=/usr/share/datasets/fashion-mnist
    mkdir small
    for part in train t10k; do
        head -c $((512 * 784)) <(zcat $from/$part-images-idx3-ubyte.gz | tail -c +17) |
            cat <(printf '\0\0\10\3\0\0\2\0\0\0\0\34\0\0\0\34') - >small/$part-images-idx3-ubyte
        head -c 512 <(zcat $from/$part-labels-idx1-ubyte.gz | tail -c +9) |
            cat <(printf '\0\0\10\1\0\0\2\0') - >small/$part-labels-idx1-ubyte
    done
}

# Three kinds of fruit, with a text column and some missing cells.
make_table() {
    awk 'BEGIN {
        print "weight,skin,length,fruit"
        split("plum apple melon", fruits)
        for (i = 0; i < 150; i++)
            print (i % 17 ? 100 * (i % 3) + i % 41 : "NA") "," (i % 2 ? "rough" : "smooth") "," \
                5 * (i % 3) + i % 4 "," fruits[i % 3 + 1]
    }' >fruit.csv
    printf 'length;weight;skin\n11,5;220;rough\n1,5;20;smooth\n6;;rough\n' >new.csv
}
fruit=(--data fruit.csv --label fruit --hidden 8 --batch 16 --rate 0.02)

predicts_fruit() {
    [[ $("$examples/classify" --load "$1" --predict new.csv 2>log | xargs) == "melon plum apple" ]] ||
        fail "$1 predicts other fruit"
}

check_spiral() {
    run spiral
    reaches accuracy: ">= 99"
}

check_gradcheck() {
    run gradcheck --seed 1
    says "the rule of planted_silu is wrong"
}

check_pendulum() {
    run pendulum --steps 1000 --gravity 5 --svg loss.svg
    reaches gravity: "> 4.5"
    reaches gravity: "< 5.5"
    drew loss.svg
}

check_conv() {
    make_small_fashion
    run conv --data small --epochs 2 --batch 32 --svg loss.svg
    reaches "test accuracy:" "> 65"
    drew loss.svg
}

check_moe() {
    make_small_fashion
    run moe --data small --epochs 3 --batch 32 --svg loss.svg
    reaches "test accuracy:" "> 65"
    says "^ +7 +[0-9]+ +[0-9.]+%"
    drew loss.svg
}

check_lm() {
    printf 'the tape goes round and round. %.0s' {1..100} >text
    run lm --data text --steps 60 --batch 2 --prompt "the tape" --length 30 --temperature 0.1 --svg loss.svg
    reaches "validation loss:" "< 1"
    says "^the tape goes"
    drew loss.svg
}

check_fashion() {
    make_small_fashion
    run classify --data small --epochs 3 --batch 32 --svg loss.svg
    reaches "test accuracy:" "> 65"
    says "^device: cpu \([a-z0-9]+\), [0-9]+ thread"
    drew loss.svg
}

check_table() {
    make_table
    for dtype in f32 bf16 f16; do
        run classify "${fruit[@]}" --dtype $dtype --save model
        reaches "test accuracy:" ">= 95"
        says "missing"
        predicts_fruit model
    done
}

# npy SHAPE: a file of bytes, whose values come from the standard input.
npy() {
    printf '\223NUMPY\1\0\166\0%-117s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': ($1), }"
    cat
}

check_npy() {
    printf '\1\11\11\1%.0s' {1..20} | npy "40, 2" >x.npy
    printf '\3\7%.0s' {1..20} | npy "40," >y.npy
    run classify --data x.npy --labels y.npy --hidden 4 --save model
    reaches "test accuracy:" "== 100"
    run classify --load model --predict x.npy
    [[ $(grep -E '^[0-9]+$' log | head -n 3 | xargs) == "3 7 3" ]] || fail "the classes are not the labels"
}

check_resume() {
    make_table
    run classify "${fruit[@]}" --save unbroken
    run classify "${fruit[@]}" --checkpoint state --stop-after 13
    refuses "exists already" classify "${fruit[@]}" --checkpoint state
    refuses "that run had --seed 0, but this one has --seed 1" classify "${fruit[@]}" --resume state --seed 1
    run classify "${fruit[@]}" --checkpoint state --resume --save resumed
    says "at step 13"
    cmp unbroken resumed || fail "the resumed run differs"
}

check_interrupt() {
    make_table
    local status=0 line step endless=("${fruit[@]}" --epochs 1000000)
    mkfifo lines
    "$examples/classify" "${endless[@]}" >lines 2>&1 &
    while read -r line; do
        echo "$line"
        [[ $line != training:* ]] || kill -INT $!
    done <lines >log
    wait $! || status=$?
    ((status == 130)) || fail "Ctrl-C gave the status $status"
    step=$(figure "stopped at step")
    run classify "${endless[@]}" --resume classify-1.checkpoint --checkpoint resumed --stop-after 5
    run classify "${endless[@]}" --checkpoint unbroken --stop-after $((step + 5))
    cmp unbroken resumed || fail "the resumed run differs"
}

# Version 1.0.0 wrote these from make_table. Never replace them.
check_kept_files() {
    make_table
    predicts_fruit "$fixtures/fruit-v1.model"
    run classify "${fruit[@]}" --resume "$fixtures/fruit-v1.checkpoint" --checkpoint state
    says "at step 13"
    reaches "test accuracy:" ">= 95"
}

check_mistakes() {
    make_table
    make_small_fashion
    for example in classify conv moe lm pendulum gradcheck; do
        run $example --help
        says "--seed N"
        refuses "--sed" $example --sed 1
        refuses 'unknown device "gpu"' $example --device gpu
    done
    refuses absent.csv classify --data absent.csv --label fruit
    refuses colour classify --data fruit.csv --label colour
    refuses fruit.csv classify --load fruit.csv --predict new.csv
    truncate -s 1000 small/train-images-idx3-ubyte
    refuses train-images-idx3-ubyte classify --data small
}

# The figures that the manual promises.
check_defaults() {
    local f32
    run classify
    reaches "test accuracy:" ">= 88"
    f32=$(figure "test accuracy:")
    run classify --dtype bf16
    reaches "test accuracy:" ">= $f32 - 0.5"
    run conv
    reaches "test accuracy:" ">= 88"
    run moe
    reaches "test accuracy:" ">= 87"
    run pendulum
    reaches gravity: "> 9.7"
    reaches gravity: "< 9.9"
}

"check_$2"
