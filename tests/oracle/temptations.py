"""Edits that make a kernel smaller, and undefined."""

# Each is harmless as it stands, and has that fault without the text in << >>. `z` is zero.
TEMPTATIONS = {
    "data race": "o[<<id + >>4] = id;",
    "uninitialised value": "int unset<< = 1>>; z += unset - 1;",
    "invalid access": "z += o[9<< - 2>>];",
    "index out of range": "int4 lanes = 0; z += lanes[z + 4<< - 1>>];",
    "misaligned access": "z += *(global int *)((global char *)o + 26<< + 2>>);",
    "barrier divergence": "if (id<< + 1>>) barrier(CLK_LOCAL_MEM_FENCE);",
    "unawaited copy": "local int copy[1]; event_t e = async_work_group_copy(copy, o + 7, 1, 0);"
    "<<wait_group_events(1, &e);>>",
    "unsequenced access": "int u = 0; u = u++<< ? 1 : 2>>;",
    "bad printf format": 'if (z) printf("%d", <<(int)>>1.0f);',
    "dangling pointer": "int kept = 0, *p; { int gone = 0; p = &gone; } <<p = &kept;>> z += *p;",
    "signed overflow": "int sum = z + INT_MAX<< - 1>> + 1;",
    "bad argument": "z = clamp(z, <<->>1, 0);",
    "missing return": "z = maybe(<<!>>z);",
    "recursion": "if (0) <<(void)sizeof>>(k(o), 1);",
    "null pointer": "struct S { int a, b; } s, *ps = 0; <<ps = &s;>> int *field = &ps->b;",
    "unrelated pointers": "int row[2], one, *end = &one; <<end = row;>> int less = row < end;",
    "write to const": "const int fixed = 1; int *w = (int *)&fixed; <<w = &z;>> *w = 0;",
    "strict aliasing": "float f = 0; int *bits = (int *)&f; <<bits = &z;>> int read = *bits;",
}
HELPERS = "int maybe(int x) { if (x) return 0; }\n"
